import { Argument, type Command, Option } from 'commander'
import { withClusterOptions, withDryRun, withOutput } from './cluster-options.ts'
import { define, number, withTimeout } from './workspace-commands.ts'

const work = () => import('./vcluster.ts')
const access = () => import('./vcluster-connect.ts')

export function addVirtualClusterCommands(program: Command): void {
  const group = program
    .command('vcluster')
    .description('make, reach, pause and delete virtual clusters')
    .helpGroup('Virtual clusters:')
  const named = (name: string, description: string, ...examples: string[]) =>
    define(group, name, description, ...examples.map((example) => `leasehold vcluster ${name} ${example}`)).argument(
      name === 'create' ? '<name>' : '<vcluster>',
      "the VirtualCluster's name",
    )
  const changing = (...args: Parameters<typeof named>) => withClusterOptions(withDryRun(withTimeout(named(...args))))

  const list = define(group, 'list', 'list virtual clusters', 'leasehold vcluster list -A')
  withClusterOptions(withOutput(list.alias('ls').option('-A, --all-namespaces', 'in every namespace'))).action(
    async (options) => (await work()).list(options),
  )
  changing('create', 'make a virtual cluster, and wait until it runs', 'dev --kubernetes 1.34')
    .requiredOption('--kubernetes <version>', 'its minor version of Kubernetes')
    .option('--size <name>', "one of its class's sizes")
    .option('--storage <quantity>', 'the size of its database volume')
    .action(async (name, options) => (await work()).create(name, options))
  const connect = named(
    'connect',
    'print a kubeconfig, or run a command with it',
    'dev > dev.kubeconfig',
    'dev -- kubectl get namespaces',
  )
    .argument('[command...]', 'a command to run with KUBECONFIG set')
    .option('--port <port>', 'the local port (default: one of its own)', number(65_535))
  withClusterOptions(withTimeout(connect)).action(async (name, command, options) =>
    (await access()).connectTo(name, command, options),
  )
  changing('pause', 'stop its control plane and workloads, and keep all data', 'dev').action(async (name, options) =>
    (await work()).pauseOrResume(name, true, options),
  )
  changing('resume', 'start a paused one, and its workloads', 'dev').action(async (name, options) =>
    (await work()).pauseOrResume(name, false, options),
  )
  changing('delete', 'delete one, and keep its data', 'dev', 'dev --purge')
    .option('--purge', "also delete its database and its workloads' claims, for good")
    .option('-y, --yes', 'do not ask before purging')
    .action(async (name, options) => (await work()).deleteCluster(name, options))
  changing('restore', 'bring back a deleted one, with its workloads and their data', 'dev')
    .option('--from <claim>', 'the claim with its database, if there are several')
    .action(async (name, options) => (await work()).restoreCluster(name, options))
  withClusterOptions(withTimeout(named('rotate-keys', 'end every certificate and token; its workloads restart', 'dev')))
    .option('-y, --yes', 'do not ask')
    .action(async (name, options) => (await work()).rotate(name, options))

  // A kubeconfig runs the first, which runs the second.
  const hidden = (name: string) =>
    withClusterOptions(group.command(name, { hidden: true }).argument('<name>')).addOption(
      new Option('--port <port>').argParser(number(65_535)).makeOptionMandatory(),
    )
  hidden('credential')
    .requiredOption('--authority <fingerprint>')
    .action(async (name, options) => (await access()).printCredential(name, options))
  hidden('tunnel').action(async (pod, options) => (await access()).tunnel(pod, options))
  group
    .command('in-pod', { hidden: true })
    .addArgument(new Argument('<step>').choices(['setup', 'prepare', 'companion']))
    .action(async (step) => (await import('../companion/main.ts')).runStep(step))
}
