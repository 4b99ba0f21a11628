import type { Command } from 'commander'
import { withClusterOptions, withDryRun, withOutput } from './cluster-options.ts'
import { define, number, withTimeout } from './workspace-commands.ts'

export function addPruneCommands(program: Command): void {
  const restore = define(
    program,
    'restore',
    'bring a deleted workspace back, with its spec and files',
    'leasehold restore',
    'leasehold restore app',
  ).argument('[workspace]', 'its name (default: list the trash)')
  withClusterOptions(withOutput(withDryRun(withTimeout(restore)))).action(async (name, options) =>
    (await import('./trash.ts')).restore(name, options),
  )
  const prune = define(
    program,
    'prune',
    'give notice to unused workspaces, delete them, and empty old trash',
    'leasehold prune --dry-run',
    'leasehold prune --limit 200',
  )
    .option('--limit <count>', 'the most workspaces to delete in a day', number(1e6), 50)
    .option('--trash-limit <count>', 'the most claims to empty in a day', number(1e6), 200)
    .option('--max-gap-hours <hours>', 'a longer time between two runs counts toward no wait', number(744), 3)
  withClusterOptions(withOutput(withDryRun(prune), ['json']), { namespaced: false }).action(async (options) =>
    (await import('./prune.ts')).runPrune(options),
  )
}
