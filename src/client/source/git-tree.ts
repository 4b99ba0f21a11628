import { posix } from 'node:path'
import { FileError } from '../../files/index.ts'
import { git } from './git.ts'
import { type GitAddress, repositoryName } from './git-url.ts'
import { leavesTree, type Tree } from './tree.ts'

const COMMIT = /^[0-9a-f]{7,64}$/
const SYMLINK = '120000'
const MOST_LINKS = 8

export function checkRevision(revision: string): void {
  if (/^[-+]|[\s:~^?*[\\]/.test(revision)) throw new Error(`"${revision}" is not a branch, tag or commit`)
}

type Run = (...args: string[]) => Promise<Buffer>

/** A branch name may hold slashes, so `feature/x/docs` is cut after the longest name that the repository has. */
async function splitRevision(run: Run, revisionAndPath: string): Promise<{ revision: string; path: string }> {
  const steps = revisionAndPath.split('/')
  const refs = steps.length > 1 ? String(await run('ls-remote', '--heads', '--tags', 'origin')) : ''
  const names = new Set(refs.split('\n').map((line) => line.replace(/^.*?\trefs\/\w+\//, '')))
  const length = 1 + steps.findLastIndex((_, last) => last === 0 || names.has(steps.slice(0, last + 1).join('/')))
  return { revision: steps.slice(0, length).join('/'), path: steps.slice(length).join('/') }
}

/** From a server of plain files. In a partial clone, Git would fetch each missing object by a fetch that misses it too. */
async function fetchWhole(run: Run, revision: string): Promise<string> {
  for (const key of ['promisor', 'partialclonefilter'])
    await run('config', '--unset', `remote.origin.${key}`).catch(() => {})
  await run('fetch', '--quiet', '--no-tags', 'origin', revision)
  return 'FETCH_HEAD'
}

/** Fetches one commit without its files' contents, which Git then gets one by one as they are read. */
async function fetchCommit(run: Run, revision = 'HEAD'): Promise<string | undefined> {
  checkRevision(revision)
  const fetch = (...args: string[]) => run('fetch', '--quiet', '--filter=blob:none', ...args)
  try {
    await fetch('--no-tags', '--depth=1', 'origin', revision)
    return 'FETCH_HEAD'
  } catch (error) {
    const { message } = error as Error
    const missing = /couldn't find remote ref|not our ref|unadvertised/.test(message)
    // A repository with no commit yet.
    if (missing && revision === 'HEAD') return undefined
    if (message.includes('dumb http')) return fetchWhole(run, revision)
    if (!missing) throw error
  }
  const unknown = new Error(`it has no branch, tag or commit "${revision}"`)
  if (!COMMIT.test(revision)) throw unknown
  // No server looks up a shortened commit, and some serve none by its name.
  await fetch('--tags', 'origin')
  return run('cat-file', '-e', `${revision}^{commit}`).then(
    () => revision,
    () => Promise.reject(unknown),
  )
}

function treeOf(run: Run, commit: string | undefined, name: string): Tree {
  const folders = new Map<string, Promise<Map<string, string[]>>>()
  const listFolder = async (folder: string) => {
    const listing = commit && !leavesTree(folder) ? String(await run('ls-tree', '-z', commit, '--', `${folder}/`)) : ''
    const entries = listing.split('\0').filter(Boolean)
    return new Map(entries.map((entry) => [posix.basename(entry.replace(/^.*?\t/, '')), entry.split(/\s/, 3)]))
  }
  const entriesOf = (folder: string) => {
    if (!folders.has(folder)) folders.set(folder, listFolder(folder))
    return folders.get(folder) as Promise<Map<string, string[]>>
  }
  const label = (path: string) => posix.join(name, path)
  const read = async (path: string, links = 0): Promise<Uint8Array | undefined> => {
    const [mode, type, id = ''] = (await entriesOf(posix.dirname(path))).get(posix.basename(path)) ?? []
    if (type !== 'blob') return undefined
    const content = await run('cat-file', 'blob', id)
    if (mode !== SYMLINK) return content
    if (links >= MOST_LINKS) throw new FileError(label(path), 'too many symbolic links')
    return read(posix.join(posix.dirname(path), content.toString()), links + 1)
  }
  return { label, read: (path) => read(path), list: async (folder) => [...(await entriesOf(folder)).keys()] }
}

/** Reads a remote repository through an empty scratch folder. Nothing of it is checked out or run. */
export async function remoteTree(address: GitAddress, scratch: string) {
  const run: Run = (...args) => git(['--literal-pathspecs', `--git-dir=${scratch}`, ...args])
  try {
    await run('init', '--quiet', '--bare', '--template=')
    await run('remote', 'add', '--', 'origin', address.fetchUrl)
    const place = address.revisionAndPath ? await splitRevision(run, address.revisionAndPath) : address
    const revision = address.revision ?? place.revision
    const tree = treeOf(run, await fetchCommit(run, revision), repositoryName(address.url))
    return { tree, revision, path: place.path || '.' }
  } catch (error) {
    const advice = /^(?:it has no|")/.test((error as Error).message)
      ? ''
      : '\nIf only the cluster can reach it, pass --no-config, or --config with a local file.'
    throw new Error(`cannot read ${address.url}: ${(error as Error).message}${advice}`)
  }
}
