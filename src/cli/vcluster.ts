import { VirtualCluster } from '../../hooks/virtual-cluster/index.ts'
import { purge } from '../client/tenants/purge.ts'
import { findLeftovers } from '../client/tenants/retained.ts'
import { copiesOf } from '../client/virtual-clusters/kinds.ts'
import { instanceOfClaim, leftVirtualClusterClaims } from '../client/virtual-clusters/leftovers.ts'
import { awaitSettled, remove, restore, rotateKeys, setPaused } from '../client/virtual-clusters/lifecycle.ts'
import { findCondition } from '../sdk/conditions.ts'
import { PersistentVolumeClaim } from '../sdk/kinds.ts'
import { describe, typeOf } from '../sdk/objects.ts'
import { confirm } from './confirm.ts'
import { formatAge, formatTable } from './table.ts'
import { failOn, printData } from './tenant-output.ts'
import { type Options, target } from './vcluster-target.ts'
import { dryRunNote, say } from './workspace-output.ts'

export async function list(options: Options & { allNamespaces?: boolean }): Promise<void> {
  const { client, ref } = await target('', options, options.allNamespaces)
  const items = await client.list(VirtualCluster, { namespace: ref.namespace })
  if (options.output === 'name') {
    for (const { metadata } of items) console.log(`virtualcluster.leasehold.dev/${metadata.name}`)
    return
  }
  if (options.output) return printData({ apiVersion: 'v1', kind: 'List', items }, options.output)
  const rows = items.map(({ metadata, spec, status }) => [
    metadata.namespace ?? '',
    metadata.name,
    findCondition(status, 'Stalled') ? 'Stalled' : (status?.phase ?? ''),
    status?.version ?? spec.version,
    formatAge(metadata.creationTimestamp),
    status?.phase === 'Paused' ? '' : (findCondition(status, 'Ready')?.message ?? ''),
  ])
  const table = [['NAMESPACE', 'NAME', 'PHASE', 'VERSION', 'AGE', 'NOTE'], ...rows]
  if (rows.length === 0) say('No virtual clusters.')
  else console.log(formatTable(table.map((row) => row.slice(options.allNamespaces ? 0 : 1))))
  const left = await leftVirtualClusterClaims(client, ref.namespace)
  if (left.length > 0)
    say('Deleted ones have left data: see `leasehold retained list` and `leasehold vcluster restore`.')
}

export async function create(name: string, options: Options & { kubernetes: string; size?: string; storage?: string }) {
  const { client, ref, waiting } = await target(name, options)
  const spec = { version: options.kubernetes.replace(/^v/, ''), size: options.size, storage: { size: options.storage } }
  const wanted = { ...typeOf(VirtualCluster), metadata: ref, spec }
  VirtualCluster.read(JSON.parse(JSON.stringify(wanted)))
  await client.create(VirtualCluster, wanted)
  if (options.dryRun) return console.log(`${name} created${dryRunNote(options)}`)
  await awaitSettled(client, ref, waiting)
  console.log(`${name} is running. Reach it with \`leasehold vcluster connect ${name} -n ${ref.namespace}\`.`)
}

export async function pauseOrResume(name: string, paused: boolean, options: Options): Promise<void> {
  const { client, ref, waiting } = await target(name, options)
  await setPaused(client, ref, paused)
  if (!options.dryRun) await awaitSettled(client, ref, waiting)
  console.log(`${name} is ${paused ? 'paused' : 'running'}${dryRunNote(options)}`)
}

export async function deleteCluster(name: string, options: Options & { purge?: boolean }): Promise<void> {
  const { client, ref, waiting } = await target(name, options)
  const { namespace } = ref
  const cluster = await client.get(VirtualCluster, ref)
  const instance = options.purge ? cluster.status?.instance : undefined
  if (instance) {
    const claims = await client.list(PersistentVolumeClaim, copiesOf(namespace, instance))
    say(['To delete, with all their data:', instance, ...claims.map(({ metadata }) => metadata.name)].join('\n  '))
    if (!options.dryRun) await confirm(`Delete ${name} and these claims for good?`, options)
  }
  await remove(client, cluster, waiting)
  if (!instance || options.dryRun) {
    const kept = instance ? '' : `. Its data is kept: \`leasehold vcluster restore ${name}\` brings it back`
    return console.log(`${name} deleted${dryRunNote(options)}${kept}`)
  }
  const leftovers = (await findLeftovers(client, { namespace })).filter(
    ({ object }) => instanceOfClaim(object) === instance,
  )
  const results = await purge(client, leftovers, { namespace })
  failOn(
    results.flatMap(({ leftover, refusal }) => (refusal ? `${describe(leftover.object)} is kept: ${refusal}` : [])),
  )
  console.log(`${name} deleted, with its data`)
}

export async function restoreCluster(name: string, options: Options & { from?: string }): Promise<void> {
  const { client, ref, waiting } = await target(name, options)
  const instance = await restore(client, ref, options.from)
  if (!options.dryRun) await awaitSettled(client, ref, waiting)
  console.log(`${name} restored from ${instance}${dryRunNote(options)}`)
}

export async function rotate(name: string, options: Options): Promise<void> {
  const { client, ref, waiting } = await target(name, options)
  await confirm(`Restart ${name} and its workloads, and end every certificate and token of it?`, options)
  await rotateKeys(client, ref, waiting)
  console.log(`${name} has new keys. Everyone must run \`leasehold vcluster connect\` again.`)
}
