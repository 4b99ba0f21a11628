import { type Command, Option } from 'commander'
import { withClusterOptions, withDryRun, withOutput } from './cluster-options.ts'
import { withHookOption } from './hook-option.ts'
import { clusterWide, examples, milliseconds, timeoutOption } from './tenant-commands.ts'

export function addOperationsCommands(program: Command): void {
  const patience = new Option('--patience <duration>', 'how long a parent may wait before it counts as stuck')
  const doctor = program
    .command('doctor')
    .description('check the install and every parent, and say how to mend each fault; exits with 1 if there is one')
    .addOption(patience.argParser(milliseconds).default(milliseconds('10m'), '10m'))
  examples(
    clusterWide(withOutput(doctor, ['yaml', 'json'])),
    'leasehold doctor',
    'leasehold doctor --patience 1m -o json',
  ).action(async (options) => (await import('./doctor.ts')).doctorCommand(options))

  const describe = program
    .command('describe')
    .description('show a parent, its children and the event that blocks it')
    .argument('<kind>', 'such as tenant or workspace; KIND/NAME works too')
    .argument('[name]', 'its name')
  examples(
    withClusterOptions(withHookOption(withOutput(describe, ['yaml', 'json']))),
    'leasehold describe tenant payments',
    'leasehold describe workspace/api -n payments',
  ).action(async (kind, name, options) => (await import('./describe.ts')).describeCommand(kind, name, options))

  const uninstall = program
    .command('uninstall')
    .description('remove what runs, and its rights and finalizers; all data stays, and a reinstall picks it up')
    .option(
      '--all <file>',
      "also end members' access and remove our CRDs, roles and policies, after saving our objects to this new file",
    )
    .option('-y, --yes', 'go ahead without asking')
    .addOption(timeoutOption('5m'))
  examples(
    clusterWide(withDryRun(uninstall)),
    'leasehold uninstall --dry-run',
    'leasehold uninstall --all leasehold-objects.yaml',
  ).action(async (options) => (await import('./uninstall.ts')).uninstallCommand(options))
}
