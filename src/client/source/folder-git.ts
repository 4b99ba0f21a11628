import { randomUUID } from 'node:crypto'
import { mkdtemp, rm } from 'node:fs/promises'
import { devNull, tmpdir } from 'node:os'
import { join } from 'node:path'
import { askGit, git } from './git.ts'

// A folder's .git/config can name programs for Git to run, and anyone may have written it: an archive can hold one.

const settings = (pairs: string[]) => pairs.flatMap((pair) => ['-c', pair])
const INERT = ['--no-optional-locks', ...settings(['core.fsmonitor=', `core.hooksPath=${devNull}`])]
/** A partial clone fetches what it lacks through a program of its choice. Older Git obeys only the list of protocols. */
const OFFLINE = { GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: randomUUID() }

/** Asks Git about a folder. Only for questions that read no file's content, which would go through its filters. */
export function askIn(root: string, ...args: string[]): Promise<string | undefined> {
  return askGit(['-C', root, ...INERT, ...args], OFFLINE)
}

/** Undefined when Git cannot tell without running a filter. */
export async function hasChanges(root: string): Promise<boolean | undefined> {
  const keys = await askIn(root, 'config', '--list', '--name-only', '-z')
  const filters = keys?.split('\0').filter((key) => key.startsWith('filter.'))
  // Any other name might not reach Git as it stands in the file.
  if (!filters?.every((key) => /^[\w.-]+$/.test(key))) return undefined
  // Each submodule has settings of its own.
  const status = ['status', '--porcelain', '--ignore-submodules=dirty']
  const changes = await askIn(root, ...settings(filters.map((key) => `${key}=`)), ...status)
  return changes === undefined ? undefined : changes !== ''
}

export async function isTracked(root: string, path: string): Promise<boolean> {
  return Boolean(await askIn(root, '--literal-pathspecs', 'ls-files', '--recurse-submodules', '--', path))
}

/** Whether the .gitignore files of a folder that is no checkout name a path. */
export async function isIgnored(root: string, path: string): Promise<boolean> {
  const scratch = await mkdtemp(join(tmpdir(), 'leasehold-'))
  try {
    await git(['init', '--quiet', '--bare', '--template=', scratch]).catch(() => {})
    const check = ['check-ignore', '--no-index', '--', `./${path}`]
    return Boolean(await askIn(root, `--git-dir=${scratch}`, '--work-tree=.', ...check))
  } finally {
    await rm(scratch, { recursive: true, force: true })
  }
}
