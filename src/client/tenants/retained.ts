import { GUARD_NAME, listedNamespaces, TENANT_LABEL, Tenant, TIER_LABEL } from '../../../hooks/tenant/index.ts'
import { trashedAt, WORKSPACE_LABEL, Workspace } from '../../../hooks/workspace/index.ts'
import {
  controllerOf,
  describe,
  isTerminating,
  listSome,
  Namespace,
  PersistentVolumeClaim,
  Pod,
  ResourceQuota,
  timestamp,
} from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { leftVirtualClusterClaims, virtualClusterReason } from '../virtual-clusters/leftovers.ts'
import { groupBy, inParallel } from './collections.ts'
import { claimUsage, isUnfinished, podUsage, total, type Usage } from './usage.ts'

/** A namespace, or a claim of a workspace or virtual cluster, that no parent wants any more. */
export interface Leftover {
  /** `NAMESPACE`, or `NAMESPACE/CLAIM`. */
  name: string
  object: Namespace | PersistentVolumeClaim
  /** The tenant that it was part of. */
  tenant: string | undefined
  reason: string
  /** What its unfinished pods request and its claims hold. */
  usage: Usage
  /** Its quota, which counts against the budget for as long as its Tenant exists. */
  slice: Usage | undefined
  /** Why it must not be purged. */
  inUse: string | undefined
}

export interface LeftoverScope {
  /** Only the claims of this namespace, which takes no cluster-wide right. */
  namespace?: string
  tenant?: string
}

/** Each claim that a pod names, with one such pod. */
function mounts(pods: readonly Pod[]): Map<string, string> {
  const entries = pods.flatMap(({ metadata, spec }) =>
    (spec?.volumes ?? []).flatMap(({ persistentVolumeClaim: claim }) =>
      claim ? [[claim.claimName, metadata.name] as const] : [],
    ),
  )
  return new Map(entries)
}

async function leftNamespace(client: Client, object: Namespace, tenantLives: boolean, workspaces: Workspace[] = []) {
  const { name: namespace, labels } = object.metadata
  const [pods, claims, quota] = await Promise.all([
    client.list(Pod, { namespace }),
    client.list(PersistentVolumeClaim, { namespace }),
    client.find(ResourceQuota, { name: GUARD_NAME, namespace }),
  ])
  const mounted = mounts(pods)
  // A paused virtual cluster has no pod to show that it is wanted.
  const clusters = claims.flatMap((claim) => controllerOf(claim) ?? []).filter(({ kind }) => kind === 'VirtualCluster')
  const uses = [
    ...clusters.map(({ kind, name }) => `it holds ${describe({ kind, metadata: { name, namespace } })}`),
    ...workspaces.map((workspace) => `it holds ${describe(workspace)}`),
    ...claims.flatMap(({ metadata: { name } }) => (mounted.has(name) ? `Pod ${mounted.get(name)} mounts ${name}` : [])),
  ]
  return {
    name: namespace,
    object,
    tenant: labels?.[TENANT_LABEL],
    reason: tenantLives ? 'no longer listed' : 'Tenant deleted',
    usage: total([...pods.filter(isUnfinished).map(({ spec }) => podUsage(spec)), ...claims.map(claimUsage)]),
    slice: quota?.spec?.hard,
    inUse: listSome(uses) || undefined,
  } satisfies Leftover
}

async function leftClaims(client: Client, claims: PersistentVolumeClaim[], tenant: string | undefined) {
  const mounted = mounts(await client.list(Pod, { namespace: claims[0]?.metadata.namespace }))
  return claims.map((claim): Leftover => {
    const { name, namespace } = claim.metadata
    const trashed = trashedAt(claim)
    return {
      name: `${namespace}/${name}`,
      object: claim,
      tenant,
      reason:
        virtualClusterReason(claim) ?? (trashed ? `in the trash since ${timestamp(trashed)}` : 'Workspace deleted'),
      usage: claimUsage(claim),
      slice: undefined,
      inUse: mounted.has(name) ? `Pod ${mounted.get(name)} mounts it` : undefined,
    }
  })
}

/** Parents are matched by name and never by UID, so one that a restore has yet to relink counts as live. */
export async function findLeftovers(client: Client, { namespace, tenant }: LeftoverScope = {}): Promise<Leftover[]> {
  // Children first: a parent that is made meanwhile is then seen, and no new child is taken for a leftover.
  const [namespaces, claims] = await Promise.all([
    namespace ? [] : client.list(Namespace, { labelSelector: tenant ? `${TENANT_LABEL}=${tenant}` : TENANT_LABEL }),
    client.list(PersistentVolumeClaim, { namespace, labelSelector: WORKSPACE_LABEL }),
  ])
  const [tenants, workspaces] = await Promise.all([
    namespace ? [] : client.list(Tenant),
    client.list(Workspace, { namespace }),
  ])
  const live = new Set<string | undefined>(tenants.map(({ metadata }) => metadata.name))
  const listed = new Set(tenants.flatMap(listedNamespaces).map(({ name }) => name))
  const tenantOf = new Map(namespaces.map(({ metadata }) => [metadata.name, metadata.labels?.[TENANT_LABEL]]))
  // Without a Tier's label it was only ever offered for adoption, and never ours.
  const left = namespaces.filter(
    (each) => !listed.has(each.metadata.name) && each.metadata.labels?.[TIER_LABEL] && !isTerminating(each),
  )
  const wanted = new Set(workspaces.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`))
  const unwanted = claims.filter(({ metadata: { namespace = '', labels, deletionTimestamp } }) => {
    const inScope = !tenant || tenantOf.has(namespace)
    return inScope && !deletionTimestamp && !wanted.has(`${namespace}/${labels?.[WORKSPACE_LABEL]}`)
  })
  const ofVirtualClusters = await leftVirtualClusterClaims(client, namespace)
  unwanted.push(...ofVirtualClusters.filter(({ metadata }) => !tenant || tenantOf.has(metadata.namespace ?? '')))
  const workspacesIn = groupBy(workspaces, ({ metadata }) => metadata.namespace)
  const ofNamespaces = await inParallel(left, (each) =>
    leftNamespace(client, each, live.has(tenantOf.get(each.metadata.name)), workspacesIn.get(each.metadata.name)),
  )
  const ofClaims = await inParallel(
    groupBy(unwanted, ({ metadata }) => metadata.namespace ?? ''),
    ([name, some]) => leftClaims(client, some, tenantOf.get(name)),
  )
  return [...ofNamespaces, ...ofClaims.flat()].sort((a, b) => (a.name < b.name ? -1 : 1))
}
