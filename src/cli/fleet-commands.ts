import { type Command, Option } from 'commander'
import { collect, withClusterOptions, withOutput } from './cluster-options.ts'
import { define, number } from './workspace-commands.ts'

export function addFleetCommands(program: Command): void {
  const fleet = program.command('fleet').description('see and even out tenants across clusters')
  const onCluster = (command: Command) => withClusterOptions(command, { namespaced: false })
  const work = () => import('./fleet.ts')

  const status = define(fleet, 'status', 'show how full each member is, and who waits', 'leasehold fleet status')
  onCluster(withOutput(status, ['yaml', 'json'])).action(async (options) => (await work()).showStatus(options))

  const rebalance = define(
    fleet,
    'rebalance',
    'propose moves, as edits to commit; it changes nothing',
    'leasehold fleet rebalance',
    'leasehold fleet rebalance --drain east --limit 500 -o yaml > moves.yaml',
  )
    .option('--drain <member>', 'move every tenant off this member; may be repeated', collect)
    .option('--tolerance <points>', 'how far apart members may be, in percentage points', number(100), 10)
    .option('--limit <count>', 'the most moves to propose', number(1e6), 20)
    .addOption(new Option('--pin', 'propose no move, but to record where each tenant is').conflicts('drain'))
  onCluster(withOutput(rebalance, ['yaml', 'json'])).action(async (options) => (await work()).rebalance(options))

  const report = define(fleet, 'report', 'on a member: tell the hub how much is used', 'leasehold fleet report')
  onCluster(report).action(async (options) => (await work()).report(options))
}
