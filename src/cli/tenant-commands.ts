import { type Command, InvalidArgumentError, Option } from 'commander'
import { withClusterOptions, withDryRun, withOutput } from './cluster-options.ts'
import { outputOption } from './output.ts'

const UNIT_MS = { s: 1000, m: 60_000, h: 3_600_000 }

export function milliseconds(text: string): number {
  const parts = /^(\d+[smh])+$/.test(text) ? [...text.matchAll(/(\d+)(.)/g)] : []
  const total = parts.reduce((sum, [, count, unit]) => sum + Number(count) * UNIT_MS[unit as 's'], 0)
  if (total > 0 && total <= 24 * UNIT_MS.h) return total
  throw new InvalidArgumentError('Expected a duration from 1s to 24h, such as 90s or 5m.')
}

function objectName(text: string): string {
  if (/^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/.test(text)) return text
  throw new InvalidArgumentError('Expected a name of lower-case letters, digits and inner hyphens.')
}

export function timeoutOption(standard: string): Option {
  return new Option('--timeout <duration>', 'how long to wait')
    .argParser(milliseconds)
    .default(milliseconds(standard), standard)
}

export function examples(command: Command, ...lines: string[]): Command {
  return command.addHelpText('after', `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`)
}

export const clusterWide = (command: Command) => withClusterOptions(command, { namespaced: false })
const previewing = (command: Command) => withDryRun(command.option('-y, --yes', 'go ahead without asking'))

function addJoin(program: Command): void {
  const join = program
    .command('join')
    .description('create your own tenant, and wait until its namespace is usable')
    .option('--tier <name>', 'the Tier to join (default: the only one that you may)', objectName)
    .addOption(timeoutOption('1m'))
    .action(async (flags) => (await import('./tenant-join.ts')).join(flags))
  examples(clusterWide(withOutput(withDryRun(join))), 'leasehold join', 'leasehold join --tier students')
  const whoami = program
    .command('whoami')
    .description('show who the cluster takes you for, and your own tenant')
    .action(async (flags) => (await import('./tenant-join.ts')).whoami(flags))
  examples(clusterWide(withOutput(whoami, ['yaml', 'json'])), 'leasehold whoami', 'leasehold whoami -o json')
}

function addAdopt(program: Command): void {
  const adopt = program
    .command('adopt')
    .description('bring live namespaces into a tenant, or relink what a restore has unlinked')
    .argument('[tenant]', 'the Tenant', objectName)
    .argument('[namespace...]', 'namespaces to take; without any, only what is labelled for it is relinked')
    .option('--all', 'relink every Tenant, Tier and Workspace')
    .option('--audit', 'set enforcement: Audit on the namespaces, which warns and refuses nothing')
    .option('--from <tenant>', 'take the namespaces though this deleted tenant left them', objectName)
    .option('--force', 'go ahead though the preview shows work that would break')
    .addOption(timeoutOption('5m'))
    .action(async (tenant, names, flags) => (await import('./tenant-adopt.ts')).adoptCommand(tenant, names, flags))
  examples(
    clusterWide(previewing(adopt)),
    'leasehold adopt payments billing --dry-run   # what would break in the namespace billing?',
    'leasehold adopt payments billing --audit     # take it, with warnings only',
    'leasehold adopt --all                        # after a restore',
  )
}

function addOffboard(program: Command): void {
  const offboard = program
    .command('offboard')
    .description('remove a person from every Tenant, and stop their workspaces')
    .argument('<user>', 'the user name, as `leasehold whoami` shows it')
    .addOption(timeoutOption('2m'))
    .action(async (user, flags) => (await import('./tenant-offboard.ts')).offboardCommand(user, flags))
  examples(
    clusterWide(previewing(offboard)),
    'leasehold offboard dev@example.com --dry-run',
    'leasehold offboard dev@example.com --yes',
  )
}

function addRetained(program: Command): void {
  const retained = program.command('retained').description('show or remove what deleted parents left behind')
  const scoped = (command: Command) =>
    clusterWide(command)
      .option('--tenant <name>', 'only what this tenant left', objectName)
      .addOption(
        new Option('-n, --namespace <name>', "only this namespace's claims").argParser(objectName).conflicts('tenant'),
      )
  const list = retained
    .command('list')
    .description('list the namespaces and workspace claims that were left behind, with what they cost')
    .action(async (flags) => (await import('./tenant-retained.ts')).listRetained(flags))
  examples(scoped(withOutput(list)), 'leasehold retained list', 'leasehold retained list -n payments -o json')
  const purge = retained
    .command('purge')
    .description('delete them, with their data')
    .argument('[name...]', 'NAMESPACE or NAMESPACE/CLAIM, as the list shows them')
    .option('--all', 'everything that the list shows and that is not in use')
    .action(async (names, flags) => (await import('./tenant-retained.ts')).purgeRetained(names, flags))
  examples(
    scoped(previewing(purge)),
    'leasehold retained purge payments-old payments/api-data',
    'leasehold retained purge --all --tenant payments --dry-run',
  )
}

function addImport(importCommand: Command): void {
  const capsule = importCommand
    .command('capsule')
    .description('convert Capsule Tenants, and list on stderr what is not carried over')
    .argument('<file...>', 'YAML or JSON files, folders of them, or - for stdin')
    .option('--audit', 'give the Tenants enforcement: Audit, for namespaces that are in use')
    .option('--strict', 'fail, printing no objects, if anything would be looser than in Capsule')
    .addOption(outputOption())
    .action(async (paths, flags) => (await import('./tenant-import.ts')).importCapsule(paths, flags))
  examples(
    capsule,
    'leasehold import capsule tenants/ > leasehold.yaml',
    'kubectl get tenants.capsule.clastix.io -o yaml | leasehold import capsule --audit -',
  )
}

export function addTenantCommands(program: Command, importCommand: Command): void {
  addJoin(program)
  addAdopt(program)
  addOffboard(program)
  addRetained(program)
  addImport(importCommand)
}
