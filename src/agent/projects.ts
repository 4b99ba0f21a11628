import { hash } from 'node:crypto'
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
} from 'node:fs'
import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Problem, Project } from '../../hooks/workspace/layout.ts'
import { UNFETCHED } from '../../hooks/workspace/unfetched.ts'
import { fetchLargeFiles } from './large-files.ts'
import { STATE } from './places.ts'
import { announce, Failure, problemOf, run } from './program.ts'
import { fetchSubmodules } from './submodules.ts'

/** Beside the projects, because a rename cannot cross volumes. */
const STAGING = '.leasehold-staging'
const ATTEMPTS = 3
/** Worth another try. A wrong address or password is not. */
const PASSING_FAULT = /timed out|connection (reset|refused)|failed to connect|temporary failure|early EOF|error: 5\d\d/i

async function checkOut({ remotes = [], revision }: Project, folder: string): Promise<void> {
  const git = (...args: string[]) => run('git', args, folder)
  if (!revision) return git('checkout', '--quiet', 'HEAD').catch((error) => unlessEmpty(error, folder))
  try {
    await git('checkout', '--quiet', revision, '--')
  } catch {
    // A clone leaves out some references, such as those of pull requests.
    await git('fetch', '--quiet', '--', remotes[0]?.[0] as string, revision)
    await git('checkout', '--quiet', 'FETCH_HEAD')
  }
}

/** A repository with no commits has nothing to check out, and that is no fault. */
function unlessEmpty(error: unknown, folder: string): Promise<void> {
  return run('git', ['rev-parse', '--quiet', '--verify', 'HEAD'], folder).then(
    () => Promise.reject(error),
    () => undefined,
  )
}

async function clone(project: Project, folder: string): Promise<void> {
  const [[origin, url] = ['', ''], ...others] = project.remotes ?? []
  const git = (...args: string[]) => run('git', args, folder)
  await run('git', ['clone', '--no-checkout', `--origin=${origin}`, '--', url, folder])
  if (project.sparse?.length) await git('sparse-checkout', 'set', '--', ...project.sparse)
  await checkOut(project, folder)
  // Only a part of the clone is kept, with no history, so this is the one chance to fetch them.
  const { subDir } = project
  const errors = subDir
    ? [...(await fetchSubmodules(folder, subDir)), ...(await fetchLargeFiles(folder, [subDir]))]
    : []
  if (errors.length > 0) throw errors[0]
  // The project is usable without these, and their faults are in the log.
  const optional = (...args: string[]) => git(...args).catch(() => announce(`Warning: git ${args.join(' ')} failed`))
  for (const [name, address] of others) await optional('remote', 'add', '-f', '--', name, address)
}

/** Returns the folder that holds the project: most archives wrap it in one of their own. */
async function unpack(url: string, folder: string): Promise<string> {
  const archive = `${folder}.zip`
  const limits = ['--proto', '=http,https', '--connect-timeout', '30', '--speed-limit', '1', '--speed-time', '120']
  await run('curl', ['--fail', '--silent', '--show-error', '--location', ...limits, '--output', archive, '--url', url])
  await run('unzip', ['-q', archive, '-d', folder])
  const [only, ...more] = readdirSync(folder, { withFileTypes: true })
  return only?.isDirectory() && more.length === 0 ? join(folder, only.name) : folder
}

function subFolder(candidates: string[], subDir: string, staging: string): string {
  const found = candidates.map((root) => join(root, subDir)).find((path) => existsSync(path))
  // It may be a link, and one that leads outside would have us move somebody's work.
  const real = found && realpathSync(found)
  if (real?.startsWith(`${realpathSync(staging)}/`) && statSync(real).isDirectory()) return real
  throw new Failure(`it has no folder ${subDir}`)
}

async function download(project: Project, staging: string): Promise<string> {
  rmSync(staging, { recursive: true, force: true })
  mkdirSync(staging, { recursive: true })
  const folder = join(staging, 'project')
  const root = project.zip ? await unpack(project.zip, folder) : await clone(project, folder).then(() => folder)
  return project.subDir ? subFolder([root, folder], project.subDir, staging) : root
}

async function downloadPatiently(project: Project, staging: string): Promise<string> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await download(project, staging)
    } catch (error) {
      if (attempt === ATTEMPTS || !(error instanceof Failure && PASSING_FAULT.test(error.output))) throw error
      await sleep(attempt * 1000)
    }
  }
}

/** Empty folders are no work: a container runtime makes them, to mount volumes at. */
function holdsWork(path: string): boolean {
  const found = lstatSync(path, { throwIfNoEntry: false })
  return found !== undefined && (!found.isDirectory() || readdirSync(path).some((name) => holdsWork(join(path, name))))
}

/** A folder that exists is filled, not replaced, because it may be mounted in a container. */
function moveIn(source: string, target: string): void {
  if (existsSync(target) && lstatSync(source).isDirectory()) {
    for (const name of readdirSync(source)) moveIn(join(source, name), join(target, name))
    return
  }
  // The kubelet makes an empty folder in the place of a missing file that a container mounts.
  if (existsSync(target)) rmdirSync(target)
  renameSync(source, target)
}

/** The project appears whole, but for its submodules, or not at all. */
async function place(project: Project, root: string): Promise<void> {
  const target = join(root, project.path)
  announce(`Fetching ${project.path} from ${project.zip ?? project.remotes?.[0]?.[1]}`)
  const staging = join(root, STAGING)
  try {
    const source = await downloadPatiently(project, staging)
    if (holdsWork(target)) throw new Failure('files appeared in its folder meanwhile, and were left alone')
    mkdirSync(dirname(target), { recursive: true })
    moveIn(source, target)
  } finally {
    rmSync(staging, { recursive: true, force: true })
  }
}

/** Fetches a repository unless its folder holds a file. The fault of a submodule or of Git LFS is only in the log. */
export async function fetchProject(project: Project, root: string): Promise<void> {
  if (holdsWork(join(root, project.path))) return
  await place(project, root)
  await fetchSubmodules(join(root, project.path))
  await fetchLargeFiles(join(root, project.path))
}

/** What a clone is usable without. */
async function fillIn({ path, sparse }: Project, folder: string): Promise<Problem[]> {
  const first = (errors: unknown[], reason: string, what: string) =>
    errors.slice(0, 1).map((error) => problemOf(reason, `could not fetch ${what} of ${path}`, error))
  return [
    ...first(await fetchSubmodules(folder), 'SubmoduleFailed', 'a submodule'),
    ...first(await fetchLargeFiles(folder, sparse), 'LfsFailed', 'the Git LFS files'),
  ]
}

/** Resumes what earlier starts left undone. `pending` is a file that exists until the project is whole. */
async function complete(project: Project, root: string, pending: string): Promise<Problem[]> {
  const target = join(root, project.path)
  const isClone = () => existsSync(join(target, '.git'))
  if (!holdsWork(target)) {
    await writeFile(pending, '').catch(console.error)
    await place(project, root)
  } else if (!existsSync(pending)) return []
  else if (!isClone()) throw new Failure('its folder holds other files; move them out, then restart')
  const problems = isClone() ? await fillIn(project, target) : []
  if (problems.length === 0) rmSync(pending, { force: true })
  return problems
}

export async function fetchProjects(
  projects: Project[],
  root: string,
  state = STATE,
  flag = UNFETCHED,
): Promise<Problem[]> {
  const problems: Problem[] = []
  const failed: string[] = []
  // Parents first, and no child without its parent: it would make that folder look like work.
  for (const project of projects.toSorted((a, b) => a.path.split('/').length - b.path.split('/').length)) {
    const { path } = project
    if (failed.some((parent) => path.startsWith(`${parent}/`))) continue
    try {
      problems.push(...(await complete(project, root, join(state, `pending-${hash('sha256', path).slice(0, 16)}`))))
    } catch (error) {
      const problem = problemOf('CloneFailed', `could not fetch ${path}`, error)
      problems.push({ ...problem, message: `${problem.message}; preStart and postStart commands are skipped` })
      failed.push(path)
      // The editor needs a folder to open.
      await mkdir(join(root, path), { recursive: true }).catch(() => undefined)
    }
  }
  if (failed.length > 0) await writeFile(flag, '')
  return problems
}
