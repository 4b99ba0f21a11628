import { Addon, type AnyAddon, ClusterAddon, type Package, releaseOf } from '../../hooks/addon/index.ts'
import type { Requirement } from '../../hooks/addon/resolve/index.ts'
import { readCatalogue } from '../client/addons/catalogue.ts'
import { formatObjects } from '../files/write.ts'
import { findCondition } from '../sdk/conditions.ts'
import type { KubeObject } from '../sdk/objects.ts'
import { formatRight } from './addon-plan-text.ts'
import { namespaceOf } from './addon-target.ts'
import { type ClusterOptions, connect } from './cluster-options.ts'
import { formatAge, formatTable } from './table.ts'
import { say, section } from './tenant-output.ts'

function print(objects: KubeObject[], { output }: ClusterOptions, table: () => string[][], none: string): void {
  if (output === 'name') for (const { kind, metadata } of objects) say(`${kind.toLowerCase()}/${metadata.name}`)
  else if (output) process.stdout.write(formatObjects(objects, output === 'json' ? 'json' : 'yaml'))
  else if (objects.length > 0) say(formatTable(table()))
  else console.error(none)
}

function addonRow({ metadata, spec, status }: AnyAddon): string[] {
  const ready = findCondition(status, 'Ready')
  const [installed, target] = [status?.installed?.version, status?.target]
  const version = target && target !== installed ? `${installed ?? '-'} -> ${target}` : (installed ?? '-')
  const message = (ready?.status === 'True' ? status?.heldBack : ready?.message) ?? ''
  const state = [ready?.reason ?? 'Pending', formatAge(metadata.creationTimestamp), message]
  return [metadata.namespace ?? '(cluster)', metadata.name, spec.package, version, spec.approval, ...state]
}

export async function listAddons(options: ClusterOptions & { allNamespaces?: boolean }): Promise<void> {
  const cluster = await connect(options)
  const namespace = options.allNamespaces ? undefined : await namespaceOf(cluster, options)
  const found = await Promise.all([
    namespace ? [] : cluster.client.list(ClusterAddon),
    cluster.client.list(Addon, { namespace }),
  ])
  const addons = found.flat() as AnyAddon[]
  const heading = ['NAMESPACE', 'NAME', 'PACKAGE', 'VERSION', 'APPROVAL', 'STATUS', 'AGE', 'MESSAGE']
  const table = () => [heading, ...addons.map(addonRow)].map((row) => row.slice(namespace ? 1 : 0))
  print(addons, options, table, `No add-ons${namespace ? ` in ${namespace}` : ''}. See \`leasehold addon catalogue\`.`)
}

function describePackage({ metadata: { name }, spec }: Package): void {
  const named = (list: readonly Requirement[] = []) => list.map((one) => `${one.package} ${one.version ?? ''}`.trim())
  const rows = spec.versions
    .map(releaseOf)
    .map(({ version, kubeVersion = '-', dependencies, conflicts, needs = [] }) => {
      const lists = [[...named(dependencies), ...needs], named(conflicts)]
      return [version, kubeVersion, ...lists.map((list) => list.join(', ') || '-')]
    })
  say(`${name}${spec.description ? `: ${spec.description}` : ''}\n`)
  say(formatTable([['VERSION', 'KUBERNETES', 'NEEDS', 'CONFLICTS'], ...rows]))
  const { version, settable = [], rights = [] } = spec.versions[0] ?? {}
  section(`\nValues that you may set in ${version}:`, settable)
  section(`\nRights of ${version}:`, rights.map(formatRight))
  const [kind, account] = spec.scope === 'Cluster' ? ['ClusterAddon', ', serviceAccount: ACCOUNT'] : ['Addon', '']
  section('\nTo install it, apply:', [
    `apiVersion: ${Addon.apiVersion}\nkind: ${kind}\nmetadata: {name: ${name}}`,
    `spec: {package: ${name}, version: ^${version}${account}}`,
  ])
}

export async function showCatalogue(name: string | undefined, options: ClusterOptions & { all?: boolean }) {
  const cluster = await connect(options)
  const namespace = options.all ? undefined : await namespaceOf(cluster, options)
  const offered = await readCatalogue(cluster.client, namespace)
  const packages = offered.filter(({ metadata }) => name === undefined || metadata.name === name)
  const none = namespace
    ? `namespace ${namespace} is offered no Package${name ? ` ${name}` : ''}: its Tier's rules.packages decides, and --all shows the rest`
    : `the catalogue has no Package${name ? ` ${name}` : ''}`
  if (name !== undefined && !packages[0]) throw new Error(none)
  if (name !== undefined && packages[0] && !options.output) return describePackage(packages[0])
  const row = ({ metadata, spec }: Package) => [
    metadata.name,
    spec.scope,
    spec.versions[0]?.version ?? '',
    spec.description ?? '',
  ]
  print(packages, options, () => [['NAME', 'SCOPE', 'NEWEST', 'DESCRIPTION'], ...packages.map(row)], none)
}
