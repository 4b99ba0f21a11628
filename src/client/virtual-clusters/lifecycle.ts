import { setTimeout as sleep } from 'node:timers/promises'
import {
  ANNOTATIONS,
  dataVersion,
  isPaused,
  minorOf,
  Service,
  secretsOf,
  VIRTUAL_CLUSTER_LABEL,
  VirtualCluster,
  type VirtualClusterSpec,
  virtualClusterHook,
} from '../../../hooks/virtual-cluster/index.ts'
import { findCondition } from '../../sdk/conditions.ts'
import { PersistentVolumeClaim, Pod } from '../../sdk/kinds.ts'
import { build, describe, isTerminating, listSome } from '../../sdk/objects.ts'
import type { Client, Ref } from '../client.ts'
import { gitOwnerOf } from '../git-owner.ts'
import { relink } from '../relink.ts'
import { lastSyncError } from '../sync-error.ts'
import { copiesOf, Secret } from './kinds.ts'

const POLL_MS = 500

export interface Waiting {
  timeout: number
  /** Hears each new thing that is waited for. */
  onProgress?(message: string): void
}

/** Polls until `obstacle` finds none. */
async function awaitNo(obstacle: () => Promise<string | undefined>, { timeout, onProgress }: Waiting): Promise<void> {
  const deadline = Date.now() + timeout
  for (let last: string | undefined, now = await obstacle(); now !== undefined; now = await obstacle()) {
    if (Date.now() > deadline) throw new Error(`timed out: ${now}`)
    if (now !== last) onProgress?.(now)
    last = now
    await sleep(POLL_MS)
  }
}

async function progressOf(client: Client, cluster: VirtualCluster): Promise<string> {
  const ready = findCondition(cluster.status, 'Ready')
  const refusal = await lastSyncError(client, cluster, ready?.lastTransitionTime)
  return [ready?.message || 'waiting for Leasehold', refusal].filter(Boolean).join(': ')
}

async function stillRunning(client: Client, { metadata, status }: VirtualCluster): Promise<string | undefined> {
  const pods = status?.instance ? await client.list(Pod, copiesOf(metadata.namespace, status.instance)) : []
  return pods.length > 0 ? `waiting for ${listSome(pods.map(describe))} to stop` : undefined
}

async function unsettled(client: Client, cluster: VirtualCluster): Promise<string | undefined> {
  const { metadata, spec, status } = cluster
  if (isTerminating(cluster)) throw new Error(`${describe(cluster)} is being deleted`)
  const ready = findCondition(status, 'Ready')
  if (ready?.observedGeneration !== metadata.generation) return 'waiting for Leasehold'
  // An annotation raises no generation, so the status may be from before it.
  const restored = metadata.annotations?.[ANNOTATIONS.restored]
  if (restored && status?.instance !== restored) return progressOf(client, cluster)
  if (isPaused(cluster)) return status?.phase === 'Paused' ? stillRunning(client, cluster) : progressOf(client, cluster)
  if (findCondition(status, 'Stalled')) throw new Error(`${describe(cluster)} is stalled: ${ready?.message}`)
  return ready?.status === 'True' && status?.version === spec.version ? undefined : progressOf(client, cluster)
}

/** Waits until it runs or, if it is to be paused, until its last pod has gone. Throws when it is stalled. */
export async function awaitSettled(client: Client, ref: Ref, waiting: Waiting): Promise<VirtualCluster> {
  await awaitNo(async () => unsettled(client, await client.get(VirtualCluster, ref)), waiting)
  return client.get(VirtualCluster, ref)
}

/** It writes an annotation, which Git leaves alone. Only a pause in the spec is lifted in the spec. */
export async function setPaused(client: Client, ref: Ref, paused: boolean): Promise<VirtualCluster> {
  const cluster = await client.get(VirtualCluster, ref)
  const editsSpec = !paused && cluster.spec.paused
  const gitOwner = editsSpec && gitOwnerOf(cluster)
  if (gitOwner) throw new Error(`${describe(cluster)} has spec.paused from ${gitOwner}; change it there`)
  const metadata = { uid: cluster.metadata.uid, annotations: { [ANNOTATIONS.paused]: paused ? 'true' : null } }
  return client.patch(VirtualCluster, ref, editsSpec ? { metadata, spec: { paused: false } } : { metadata })
}

/** Gives it a new authority and signing key. Its workloads restart, since their tokens end with the old one. */
export async function rotateKeys(client: Client, ref: Ref, waiting: Waiting): Promise<void> {
  const wasPaused = isPaused(await client.get(VirtualCluster, ref))
  if (!wasPaused) await setPaused(client, ref, true)
  const { status } = await awaitSettled(client, ref, waiting)
  const { keys, kubeconfig } = secretsOf(status?.instance as string)
  for (const name of [keys, kubeconfig]) await client.delete(Secret, { name, namespace: ref.namespace })
  if (wasPaused) return
  await setPaused(client, ref, false)
  await awaitSettled(client, ref, waiting)
}

export async function remove(client: Client, cluster: VirtualCluster, waiting: Waiting): Promise<void> {
  const { uid } = cluster.metadata
  await client.delete(VirtualCluster, cluster.metadata, { preconditions: { uid } })
  if (client.options.dryRun) return
  await awaitNo(async () => {
    const left = await client.find(VirtualCluster, cluster.metadata)
    return left && left.metadata.uid === uid ? progressOf(client, left) : stillRunning(client, cluster)
  }, waiting)
}

async function claimToRestore(client: Client, { name, namespace }: Ref, current?: string, from?: string) {
  const all = await client.list(PersistentVolumeClaim, { namespace, labelSelector: `${VIRTUAL_CLUSTER_LABEL}=${name}` })
  const kept = all.filter((claim) => !isTerminating(claim))
  const [claim, another] = kept.filter(({ metadata }) => (from ? metadata.name === from : metadata.name !== current))
  if (claim && !another) return claim
  const known = kept.map(
    ({ metadata }) =>
      `\n  ${metadata.name}, made ${metadata.creationTimestamp}${metadata.name === current ? ' (in use)' : ''}`,
  )
  const fault = claim
    ? 'has several claims; choose one with --from'
    : `has no ${from ? `claim ${from}` : 'earlier data'}`
  throw new Error(`virtual cluster ${namespace}/${name} ${fault}${known.join('')}`)
}

/** Has the VirtualCluster of this name take up an earlier one's data, and makes it if it is gone. No claim is deleted. */
export async function restore(client: Client, ref: Ref, from?: string): Promise<string> {
  const existing = await client.find(VirtualCluster, ref)
  const claim = await claimToRestore(client, ref, existing?.status?.instance, from)
  const instance = claim.metadata.name
  const annotations = { [ANNOTATIONS.restored]: instance }
  const version = dataVersion(claim)
  if (existing && version && minorOf(existing.spec.version) < minorOf(version)) {
    throw new Error(
      `the data in ${instance} has reached ${version}; raise spec.version from ${existing.spec.version} first`,
    )
  }
  const spec: VirtualClusterSpec = JSON.parse(
    claim.metadata.annotations?.[ANNOTATIONS.spec] ?? JSON.stringify({ version }),
  )
  const cluster = existing
    ? await client.patch(VirtualCluster, ref, { metadata: { uid: existing.metadata.uid, annotations } })
    : await client.create(VirtualCluster, build(VirtualCluster, { metadata: { ...ref, annotations }, spec }))
  if (client.options.dryRun) return instance
  const service = await client.find(Service, claim.metadata)
  if (service && !isTerminating(service)) await relink(client, virtualClusterHook, cluster, service)
  await relink(client, virtualClusterHook, cluster, claim)
  return instance
}
