import type { Command } from 'commander'
import type { Hook } from '../sdk/index.ts'
import { collect } from './cluster-options.ts'

export interface HookFlags {
  hook?: string[]
}

export function withHookOption(command: Command): Command {
  return command.option('--hook <file>', 'a JavaScript module that exports hooks of your own; repeatable', collect)
}

/** The hooks in the `--hook` files, then the built-in ones. */
export async function loadHooks({ hook: files = [] }: HookFlags): Promise<Hook[]> {
  const { hooks } = await import('../../hooks/index.ts')
  if (files.length === 0) return hooks
  const { importHooks } = await import('../files/hook-modules.ts')
  return [...(await importHooks(files, hooks)), ...hooks]
}
