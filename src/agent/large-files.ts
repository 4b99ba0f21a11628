import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { run } from './program.ts'
import { submodulesOf } from './submodules.ts'

function usesLfs(folder: string): boolean {
  const args = ['grep', '--quiet', '--cached', '--fixed-strings', 'filter=lfs', '--', '*.gitattributes']
  return spawnSync('git', args, { cwd: folder }).status === 0
}

/**
 * Replaces Git LFS pointers with their content, in a clone and its submodules, and leaves changed files alone. It is a
 * step of its own, so that a fault of the LFS server costs nobody their code. Returns what went wrong.
 */
export async function fetchLargeFiles(folder: string, parts: string[] = []): Promise<unknown[]> {
  const errors: unknown[] = []
  const only = parts.length > 0 ? [`--include=${parts.join(',')}`] : []
  // In a submodule that is still empty, Git would act on the clone around it.
  if (!existsSync(join(folder, '.git'))) return errors
  if (usesLfs(folder)) await run('git', ['lfs', 'pull', ...only], folder).catch((error) => errors.push(error))
  for (const path of submodulesOf(folder)) errors.push(...(await fetchLargeFiles(path)))
  return errors
}
