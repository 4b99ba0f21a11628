import { existsSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import {
  ACCOUNT,
  type CompanionSettings,
  DATA_FOLDER,
  secretsOf,
  workloadAccountOf,
} from '../../hooks/virtual-cluster/layout.ts'
import { type Client, ignoring } from '../client/index.ts'
import { copiesOf, Secret, ServiceAccount } from '../client/virtual-clusters/kinds.ts'
import { PersistentVolumeClaim, Pod } from '../sdk/kinds.ts'
import { build, isTerminating, listSome } from '../sdk/objects.ts'

/** Runs as the namespace's default account. */
export async function setup(host: Client, { namespace }: CompanionSettings): Promise<void> {
  const account = build(ServiceAccount, { metadata: { name: ACCOUNT, namespace }, automountServiceAccountToken: false })
  await host.create(ServiceAccount, account).catch(ignoring(409))
}

/** vCluster would find these claims missing from an empty database, and delete them. */
async function refuseEmptyDatabase(host: Client, { namespace, instance }: CompanionSettings): Promise<void> {
  const claims = await host.list(PersistentVolumeClaim, copiesOf(namespace, instance))
  if (claims.length === 0) return
  throw new Error(
    `its database is gone, and a start would delete its workloads' claims (${listSome(claims.map(({ metadata }) => metadata.name))}). ` +
      'Restore the volume, or delete the VirtualCluster and make a new one, which leaves those claims alone',
  )
}

/** vCluster would take a pod that is still leaving after a pause for the copy of its successor, and delete both. */
async function awaitStoppedPods(host: Client, { namespace, instance, service, binding }: CompanionSettings) {
  const hasLostOwner = ({ metadata }: Pod) =>
    metadata.ownerReferences?.every(({ uid }) => uid !== service.uid && uid !== binding.uid)
  const stopped = new Set(
    (await host.list(Pod, copiesOf(namespace, instance))).filter(hasLostOwner).map((pod) => pod.metadata.uid),
  )
  // A pod on a lost node never goes, and must not keep the control plane down.
  const isAwaited = (pod: Pod) =>
    stopped.has(pod.metadata.uid) &&
    (!isTerminating(pod) || Date.parse(pod.metadata.deletionTimestamp ?? '') + 30_000 > Date.now())
  while (stopped.size > 0) {
    const awaited = (await host.list(Pod, copiesOf(namespace, instance))).filter(isAwaited)
    if (awaited.length === 0) return
    for (const { metadata } of awaited.filter((pod) => !isTerminating(pod))) {
      await host.delete(Pod, metadata, { preconditions: { uid: metadata.uid } }).catch(ignoring(409))
    }
    await sleep(1000)
  }
}

/** What must be so before vCluster starts. */
export async function prepare(host: Client, settings: CompanionSettings, folder = DATA_FOLDER): Promise<void> {
  const { namespace, instance, service, imagePullSecrets } = settings
  if (!existsSync(`${folder}/state.db`)) await refuseEmptyDatabase(host, settings)
  const named = (name: string) => ({ name, namespace, ownerReferences: [service] })
  const workloads = build(ServiceAccount, { metadata: named(workloadAccountOf(instance)), imagePullSecrets })
  await host.apply(ServiceAccount, workloads, { force: true })
  // vCluster reads its configuration from a file, but will not start without this.
  await host.apply(Secret, build(Secret, { metadata: named(secretsOf(instance).config) }))
  await awaitStoppedPods(host, settings)
}
