import { type Command, InvalidArgumentError, Option } from 'commander'
import { collect } from './cluster-options.ts'

/** From kube-state-metrics. With no workspace it gives 0, and while nothing is scraped it gives nothing. */
const RUNNING_WORKSPACES =
  'count(count by (namespace, pod) (kube_pod_info{created_by_kind="Workspace"})) or 0 * count(kube_node_info)'

function numberIn(least: number, most: number, whole = true): (text: string) => number {
  return (text) => {
    const form = whole ? /^\d+$/ : /^\d+(\.\d+)?$/
    if (form.test(text) && Number(text) >= least && Number(text) <= most) return Number(text)
    throw new InvalidArgumentError(`Expected a ${whole ? 'whole ' : ''}number from ${least} to ${most}.`)
  }
}

function addForecast(capacity: Command): void {
  const ofPrometheus = (flags: string, description: string) => new Option(flags, description).conflicts('csv')
  const ofCsv = (flags: string, description: string) => new Option(flags, description).conflicts('prometheus')
  const percent = (text: string) => numberIn(50, 100, false)(text.replace(/%$/, ''))
  capacity
    .command('forecast')
    .description('find the weekly pattern of past load, and print a Headroom for it')
    .addOption(ofPrometheus('--prometheus <url>', 'read the load from this server'))
    .addOption(ofPrometheus('--query <promql>', 'one series of running workspaces').default(RUNNING_WORKSPACES))
    .addOption(ofPrometheus('--authorization-file <file>', 'an Authorization header, such as "Bearer TOKEN"'))
    .addOption(ofCsv('--csv <file>', 'read it from a file of times and running workspaces, or - for stdin'))
    .addOption(ofCsv('--column <name>', 'the column of running workspaces, where there are several'))
    .addOption(ofCsv('--date-order <order>', 'how to read 01/02/2027').choices(['dmy', 'mdy']))
    .option('--weeks <count>', 'how much history to use', numberIn(1, 52), 4)
    .option('--until <time>', "where that history ends (default: now, or the file's last row)")
    .option('--time-zone <zone>', "the zone that people's days follow (default: this machine's)")
    .option('--node-start-minutes <time>', 'how long a new node takes to be ready', numberIn(1, 120), 5)
    .option('--cover <percent>', 'the share of past moments whose rise in load there is room for', percent, 95)
    .option('--class <name>', 'the WorkspaceClass', 'default')
    .option('--size <name>', "the size of the placeholders (default: the class's first)")
    .option('--name <name>', "the Headroom's name (default: the class's, and the size)")
    .addHelpText(
      'after',
      `
The chart goes to standard error, and the Headroom to standard output.

Examples:
  leasehold capacity forecast --prometheus https://prometheus.example.com --time-zone Europe/Berlin > headroom.yaml
  leasehold capacity forecast --csv load.csv --size medium`,
    )
    .action(async (flags) => (await import('./capacity-forecast.ts')).printForecast(flags))
}

function addSize(capacity: Command): void {
  const strategy = new Option('--strategy <name>', "Metacontroller's apply strategy")
  capacity
    .command('size')
    .description('work out the nodes, storage, objects and clusters that a number of people need')
    .argument('[file[=weight]...]', 'devfiles, devcontainer.json files or Workspaces, and any WorkspaceClass or Tier')
    .requiredOption('--users <count>', 'how many people, each with a tenant of their own', numberIn(1, 10_000_000))
    .requiredOption('--concurrency <share>', 'workspaces running at the peak: a number, or a share of users like 60%')
    .requiredOption('--node <resources>', 'what one node has for them; pods=110 and volumes=25 unless given')
    .option('--workspaces-per-user <count>', 'running or stopped', numberIn(0.01, 1000, false), 1)
    .option('--size <name>', "the size of every workspace (default: the class's choice)")
    .option('--image <[name=]image>', 'an image in place of one that a file builds; repeatable', collect)
    .option('--etcd-gb <size>', "etcd's quota", numberIn(1, 8, false), 2)
    .addOption(strategy.choices(['server-side-apply', 'dynamic-apply']).default('server-side-apply'))
    .addOption(new Option('-o, --output <format>', 'print data in place of tables').choices(['yaml', 'json']))
    .addHelpText(
      'after',
      `
Examples:
  leasehold capacity size --users 3000 --concurrency 60% --node cpu=15.5,memory=58Gi
  leasehold capacity size java.yaml=3 python.yaml class.yaml --users 500 --concurrency 200 \\
    --node cpu=47,memory=180Gi,nvidia.com/gpu=4,pods=58,volumes=23`,
    )
    .action(async (files, flags) => (await import('./capacity-size.ts')).printSize(files, flags))
}

export function addCapacityCommands(program: Command): void {
  const capacity = program.command('capacity').description('plan nodes and clusters, and spare room for busy hours')
  addForecast(capacity)
  addSize(capacity)
}
