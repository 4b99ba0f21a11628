import { type Command, Option } from 'commander'
import type { Client, KubeconfigConnection } from '../client/index.ts'

export interface ClusterOptions {
  kubeconfig?: string
  context?: string
  namespace?: string
  as?: string
  asGroup?: string[]
  dryRun?: 'client' | 'server'
  output?: 'yaml' | 'json' | 'name' | 'wide'
}

export interface Cluster {
  client: Client
  connection: KubeconfigConnection
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value]
}

/** kubectl takes `-o=json` and `-n=team`, where commander would keep the equals sign. What follows `--` is not ours. */
export function withoutShortEquals(words: string[]): string[] {
  const end = words.includes('--') ? words.indexOf('--') : words.length
  return words.map((word, index) => (index < end ? word.replace(/^(-[no])=(?=.)/, '$1') : word))
}

/** Adds kubectl's flags for choosing a cluster, and `-n` unless the command is about cluster-scoped objects. */
export function withClusterOptions(command: Command, { namespaced = true } = {}): Command {
  const add = (option: Option) => command.addOption(option.helpGroup('Cluster options:'))
  if (namespaced) add(new Option('-n, --namespace <name>', "the namespace (default: the context's, else your own)"))
  add(new Option('--context <name>', 'the kubeconfig context to use'))
  add(new Option('--kubeconfig <file>', 'the kubeconfig to use (default: $KUBECONFIG, else ~/.kube/config)'))
  add(new Option('--as <user>', 'a user to impersonate'))
  return add(new Option('--as-group <group>', 'a group to impersonate; may be repeated').argParser(collect))
}

/** Each form is a flag of its own, so that a bare `--dry-run` never takes the next argument as its value. */
export function withDryRun(command: Command): Command {
  return command
    .addOption(new Option('--dry-run', 'show what would be done, and change nothing').preset('client'))
    .addOption(new Option('--dry-run=server', 'also have the cluster check it').implies({ dryRun: 'server' }))
    .addOption(new Option('--dry-run=client').implies({ dryRun: 'client' }).hideHelp())
    .addOption(new Option('--dry-run=none').hideHelp())
}

export function withOutput(command: Command, formats = ['yaml', 'json', 'name']): Command {
  return command.addOption(new Option('-o, --output <format>', 'the output format').choices(formats))
}

/** Under either kind of `--dry-run` the client's writes are server dry runs, so that none can change anything. */
export async function connect(options: ClusterOptions): Promise<Cluster> {
  const { Client, loadConnection } = await import('../client/index.ts')
  const connection = loadConnection(options)
  const client = new Client(connection, {
    dryRun: options.dryRun !== undefined,
    as: options.as,
    asGroups: options.asGroup,
    onWarning: (message) => console.error(`Warning: ${message}`),
  })
  return { client, connection }
}
