import {
  ANNOTATIONS,
  INSTANCE_PATTERN,
  instanceStem,
  Service,
  SYNCED_LABEL,
  VIRTUAL_CLUSTER_LABEL,
  VirtualCluster,
} from '../../../hooks/virtual-cluster/index.ts'
import { controllerOf } from '../../sdk/keeping.ts'
import { PersistentVolumeClaim } from '../../sdk/kinds.ts'
import { isTerminating, type KubeObject } from '../../sdk/objects.ts'
import type { Client } from '../client.ts'
import { ignoring } from '../errors.ts'
import { groupBy } from '../tenants/collections.ts'

const INSTANCE = new RegExp(INSTANCE_PATTERN)

/** The instance whose database, or whose workload's data, a claim holds. */
export function instanceOfClaim({ metadata: { name, labels = {} } }: KubeObject): string | undefined {
  const instance = labels[VIRTUAL_CLUSTER_LABEL] ? name : labels[SYNCED_LABEL]
  return instance && INSTANCE.test(instance) ? instance : undefined
}

/** One that has no status yet may turn out to be any instance of its name. */
function mayUse({ metadata, status }: VirtualCluster, instance: string): boolean {
  if (metadata.annotations?.[ANNOTATIONS.restored] === instance) return true
  return status?.instance ? status.instance === instance : instance.slice(0, -8) === instanceStem(metadata.name)
}

/** The claims of instances that no VirtualCluster uses: their databases, and their workloads' claims. */
export async function leftVirtualClusterClaims(client: Client, namespace?: string): Promise<PersistentVolumeClaim[]> {
  const labelled = (labelSelector: string) => client.list(PersistentVolumeClaim, { namespace, labelSelector })
  const found = await Promise.all([VIRTUAL_CLUSTER_LABEL, `${SYNCED_LABEL},!${VIRTUAL_CLUSTER_LABEL}`].map(labelled))
  const claims = found.flat().filter((claim) => instanceOfClaim(claim) && !isTerminating(claim))
  if (claims.length === 0) return []
  // The claims outlive the component, too.
  const clusters = (await client.list(VirtualCluster, { namespace }).catch(ignoring(404))) ?? []
  const inNamespace = groupBy(clusters, ({ metadata }) => metadata.namespace)
  return claims.filter(
    (claim) =>
      !inNamespace.get(claim.metadata.namespace)?.some((each) => mayUse(each, instanceOfClaim(claim) as string)),
  )
}

/** Why such a claim is left behind. Undefined for any other claim. */
export function virtualClusterReason(claim: KubeObject): string | undefined {
  const instance = instanceOfClaim(claim)
  if (!instance) return undefined
  if (instance !== claim.metadata.name) return `a workload's, in virtual cluster ${instance}`
  return controllerOf(claim) ? 'VirtualCluster restored from other data' : 'VirtualCluster deleted'
}

/** A foreground delete leaves the Service, and the copies that it owns. Call it once an instance's database is purged. */
export async function deleteLeftService(client: Client, claim: KubeObject): Promise<void> {
  if (instanceOfClaim(claim) !== claim.metadata.name) return
  const service = await client.find(Service, claim.metadata)
  if (!service?.metadata.labels?.[VIRTUAL_CLUSTER_LABEL] || controllerOf(service)) return
  await client.delete(Service, service.metadata, { preconditions: { uid: service.metadata.uid } })
}
