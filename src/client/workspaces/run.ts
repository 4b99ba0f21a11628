import type { CommandTree } from '../../../hooks/workspace/index.ts'

export type RunProgram = (step: Extract<CommandTree, { argv: string[] }>) => Promise<number>

/** The runtime drops unsent input once standard output closes, as it does when a shell ends in `cat >file`. */
const HOLD_OUTPUT = ['/bin/sh', '-c', '"$@"; exit', 'sh']

/** Runs a devfile command, and returns the first exit code that is not 0. A sequence ends at its first failure. */
export async function runTree(tree: CommandTree, run: RunProgram): Promise<number> {
  if ('argv' in tree) return run({ ...tree, argv: [...HOLD_OUTPUT, ...tree.argv] })
  if (tree.parallel) return (await Promise.all(tree.steps.map((step) => runTree(step, run)))).find(Boolean) ?? 0
  for (const step of tree.steps) {
    const code = await runTree(step, run)
    if (code !== 0) return code
  }
  return 0
}
