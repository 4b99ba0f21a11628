import { spawnSync } from 'node:child_process'
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { run } from './program.ts'

/** Those that are checked out as folders. A path may be a link, or lead outside. */
export function submodulesOf(folder: string): string[] {
  if (!existsSync(join(folder, '.gitmodules'))) return []
  const args = ['config', '--null', '--file=.gitmodules', '--get-regexp', '^submodule\\..*\\.path$']
  const entries = spawnSync('git', args, { cwd: folder, encoding: 'utf8' }).stdout.split('\0').filter(Boolean)
  const root = realpathSync(folder)
  return [...new Set(entries.map((entry) => join(root, entry.slice(entry.indexOf('\n') + 1))))]
    .map((path) => path.replace(/\/$/, ''))
    .filter((path) => path.startsWith(`${root}/`) && existsSync(path))
    .filter((path) => realpathSync(path) === path && statSync(path).isDirectory())
}

/** Fills the submodules of `part` that hold no file, and leaves the others as they are. Returns what went wrong. */
export async function fetchSubmodules(folder: string, part = '.'): Promise<unknown[]> {
  const errors: unknown[] = []
  const wanted = join(realpathSync(folder), part, '/')
  const overlaps = (path: string) => `${path}/`.startsWith(wanted) || wanted.startsWith(`${path}/`)
  for (const path of submodulesOf(folder).filter(overlaps)) {
    if (readdirSync(path).every((name) => name === '.git')) {
      // Without --force, one that was cloned but never checked out would stay empty.
      const args = ['submodule', 'update', '--init', '--force', '--', path]
      await run('git', args, folder).catch((error) => errors.push(error))
    }
    errors.push(...(await fetchSubmodules(path)))
  }
  return errors
}
