import type { FieldChange, Plan, PlannedObject, ReleasePlan, Right } from '../../hooks/addon/index.ts'
import { say, section } from './tenant-output.ts'

export function formatRight({ apiGroups = [''], resources = [], resourceNames, nonResourceURLs = [], verbs }: Right) {
  const things = apiGroups.flatMap((group) => resources.map((resource) => (group ? `${resource}.${group}` : resource)))
  const names = resourceNames?.length ? ` named ${resourceNames.join(', ')}` : ''
  return `${[...things, ...nonResourceURLs].join(', ')}${names}: ${verbs?.join(', ') ?? 'read and write'}`
}

function formatChange({ path, from, to }: FieldChange): string {
  return `         ${path}: ${from ?? '(none)'} -> ${to ?? '(none)'}`
}

function formatObject({ action, kind, namespace, name, changes = [] }: PlannedObject): string[] {
  return [`${action.padEnd(6)} ${kind} ${namespace ? `${namespace}/` : ''}${name}`, ...changes.map(formatChange)]
}

function printRelease(release: ReleasePlan): void {
  const { package: name, version, from, chart, objects, unchanged, rights } = release
  const upgrade = from && from.version !== version ? `from ${from.version} to ${version}` : `at ${version}`
  say(`\n${from ? `Change ${name} ${upgrade}` : `Install ${name} ${version}`}, as ${release.namespace}/${release.name}`)
  section('Chart:', [`${chart.name} ${chart.version ?? version} from ${chart.repository}`, chart.digest])
  section('Objects:', [...objects.flatMap(formatObject), ...(unchanged > 0 ? [`${unchanged} unchanged`] : [])])
  section('Images:', release.images)
  section('Rights that the installer uses:', rights.used.map(formatRight))
  section("Rights that the chart's roles grant:", rights.granted.map(formatRight))
  section('Notes:', release.notes)
}

export function printPlan(plan: Plan, digest: string, state: string): void {
  const { kind, namespace, name } = plan.addon
  say(`Plan:    ${digest}\nState:   ${state}`)
  say(`For:     ${kind} ${namespace ? `${namespace}/` : ''}${name}\nRuns as: ${plan.account}`)
  section(
    '\nDependencies that stay as they are:',
    plan.uses.map((used) => `${used.package} ${used.version} (${used.holder})`),
  )
  for (const release of plan.releases) printRelease(release)
}
