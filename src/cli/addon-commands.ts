import { type Command, InvalidArgumentError } from 'commander'
import { collect, withClusterOptions, withDryRun, withOutput } from './cluster-options.ts'
import { define } from './workspace-commands.ts'

const lists = () => import('./addon-list.ts')
const plans = () => import('./addon-plan.ts')
const checks = () => import('./addon-check.ts')

function kubeVersion(text: string): string {
  const [, minor, patch = '0'] = /^v?(\d{1,4}\.\d{1,4})(?:\.(\d{1,4})(?:[-+].*)?)?$/.exec(text.trim()) ?? []
  if (!minor) throw new InvalidArgumentError('Expected a Kubernetes version, such as 1.35 or v1.35.2.')
  return `${minor}.${patch}`.split('.').map(Number).join('.')
}

function digestPrefix(text: string): string {
  const [, digits] = /^(?:sha256:)?([0-9a-f]{12,64})$/.exec(text.trim().toLowerCase()) ?? []
  if (!digits) throw new InvalidArgumentError("Expected a plan's digest, or at least its first 12 digits.")
  return `sha256:${digits}`
}

export function addAddonCommands(program: Command): void {
  const group = program
    .command('addon')
    .alias('addons')
    .description('browse the catalogue, and read and approve the plans of add-ons')
    .helpGroup('Add-ons:')
  const command = (name: string, description: string, ...examples: string[]) =>
    define(group, name, description, ...examples.map((example) => `leasehold addon ${name} ${example}`.trim()))
  const named = (...args: Parameters<typeof command>) =>
    command(...args).argument('<addon>', "an Addon's name, or clusteraddon/NAME")
  const data = (each: Command) => withOutput(each, ['yaml', 'json'])

  const list = command('list', 'list add-ons, and what each waits for', '', '-A')
    .alias('ls')
    .option('-A, --all-namespaces', 'in every namespace, with the ClusterAddons')
  withClusterOptions(withOutput(list)).action(async (options) => (await lists()).listAddons(options))

  const catalogue = command('catalogue', 'list the Packages that you may install', '', 'loki', '--all')
    .alias('catalog')
    .argument('[package]', "show this Package's versions, rights and settable values")
    .option('--all', 'every Package, whatever its scope and your Tier')
  withClusterOptions(withOutput(catalogue)).action(async (name, options) =>
    (await lists()).showCatalogue(name, options),
  )

  const plan = named('plan', 'show the plan that waits, or else the one applied', 'logs', 'clusteraddon/cert-manager')
    .option('--digest <digest>', 'show this plan instead', digestPrefix)
    .option('--history', 'list the stored plans')
  withClusterOptions(data(plan)).action(async (name, options) => (await plans()).showPlan(name, options))

  const approve = named('approve', 'approve the plan that waits, or print the edit to make in Git', 'logs')
    .option('--digest <digest>', 'approve only if this is the plan that waits', digestPrefix)
    .option('-y, --yes', 'go ahead without asking')
  withClusterOptions(withDryRun(approve)).action(async (name, options) => (await plans()).approve(name, options))

  withClusterOptions(withDryRun(named('retry', 'plan an add-on again, as after a failure', 'logs'))).action(
    async (name, options) => (await plans()).retry(name, options),
  )

  const check = command('check', 'name the add-ons that would block a cluster upgrade', '--kube-version 1.35')
    .requiredOption('--kube-version <version>', 'the Kubernetes version to upgrade to', kubeVersion)
    .option('-n, --namespace <name>', "only this namespace's Addons (default: every add-on)")
  withClusterOptions(data(check), { namespaced: false }).action(async (options) => (await checks()).check(options))

  const crds = command('check-crds', "judge new CRDs against the cluster's, and their objects", 'rendered.yaml')
    .argument('<file...>', 'files or folders that hold CRDs, or - for standard input')
    .option('--accept <id>', 'an id as in spec.acceptCrdChanges; may be repeated', collect)
  withClusterOptions(data(crds), { namespaced: false }).action(async (files, options) =>
    (await checks()).checkCrdFiles(files, options),
  )
}
