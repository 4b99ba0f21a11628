import {
  build,
  canonicalQuantity,
  defineHook,
  describe,
  findCondition,
  isTerminating,
  parseQuantity,
  ResourceQuota,
  ready,
  reconciling,
  resting,
} from 'leasehold/sdk'
import { API_VERSION } from '../labels.ts'
import { ManagedCluster } from '../ocm.ts'
import { memberReasons } from '../reasons.ts'
import { SEAT_COUNT } from '../seat.ts'
import { type MemberCluster as MemberClusterObject, MemberClusterSpec, MemberClusterStatus } from './schema.ts'
import { allocatableOf, publishedCount, reportedUsage } from './usage.ts'

const QUOTA_NAME = 'leasehold-seats'
/** As often as a parent that waits is synced. */
const NUDGE_MS = 15_000

const TROUBLE = {
  NotJoined: 'OCM has no accepted ManagedCluster of this name',
  Unreachable: "OCM does not hear from the member's agent",
  Unavailable: "the member's agent reports that its API server is not healthy",
}

function healthOf(managed: ManagedCluster | undefined): MemberClusterStatus['health'] {
  if (!managed?.spec?.hubAcceptsClient || isTerminating(managed)) return 'NotJoined'
  const available = findCondition(managed.status, 'ManagedClusterConditionAvailable')?.status
  if (available === 'True') return 'Healthy'
  return available === 'False' ? 'Unavailable' : 'Unreachable'
}

export const memberClusterHook = defineHook({
  apiVersion: API_VERSION,
  kind: 'MemberCluster',
  plural: 'memberclusters',
  namespaced: false,
  optional: true,
  partOf: 'fleet-tenant',
  description: 'A cluster that FleetTenants may be placed on. It has the name of its OCM ManagedCluster.',
  spec: MemberClusterSpec,
  status: MemberClusterStatus,
  example: { limits: { tenants: 3000 }, gatewayUrl: 'https://home.east.example.com' },
  columns: [
    { name: 'Priority', jsonPath: '.spec.priority', type: 'integer' },
    { name: 'Tenants', jsonPath: '.status.usage.tenants', type: 'integer' },
    { name: 'Limit', jsonPath: '.spec.limits.tenants', type: 'integer' },
    { name: 'Cordoned', jsonPath: '.spec.cordoned', type: 'boolean' },
    { name: 'Gateway', jsonPath: '.spec.gatewayUrl', wide: true },
  ],
  // Only Kubernetes' own controllers write the status of a quota in a member's namespace.
  children: [{ kind: ResourceQuota, ownStatusPolicy: true }],
  related: [{ kind: ManagedCluster, select: ({ metadata }) => ({ names: [metadata.name] }) }],
  reasons: memberReasons,
  sync({ parent, observed, related, now }) {
    const { name } = parent.metadata
    const limit = parent.spec.limits.tenants
    const managed = related.get(ManagedCluster, name)
    const status: MemberClusterStatus = { health: healthOf(managed), usage: reportedUsage(managed) }
    const allocatable = allocatableOf(managed)
    if (allocatable) status.allocatable = allocatable
    const taints = managed?.spec?.taints?.filter(({ effect }) => effect !== 'PreferNoSelect') ?? []
    if (taints.length > 0) status.taints = taints.map(({ key }) => key)

    const stored = observed.get(ResourceQuota, QUOTA_NAME, name)
    const seats = stored?.status?.used?.[SEAT_COUNT]
    if (seats !== undefined) {
      const count = Number(parseQuantity(seats).milli / 1000n)
      status.usage.tenants = publishedCount(count, parent.status?.usage?.tenants, limit)
    }
    // Kubernetes counts a kind only once it has noticed its CRD, and for five minutes looks again only if the limit changes.
    const nudge = Math.min(limit, Math.floor(now.getTime() / NUDGE_MS) % 2)
    const hard = canonicalQuantity(stored && seats === undefined ? nudge : limit)
    const quota = build(ResourceQuota, {
      metadata: { name: QUOTA_NAME, namespace: name },
      spec: { hard: { [SEAT_COUNT]: hard } },
    })
    // OCM makes the namespace when it accepts the cluster.
    const children = stored || status.health !== 'NotJoined' ? [quota] : []
    if (status.health !== 'Healthy') return { state: resting(status.health, TROUBLE[status.health]), status, children }
    const inForce = seats !== undefined && stored?.status?.hard?.[SEAT_COUNT] === hard
    const state = inForce ? ready() : reconciling('WaitingForChildren', `waiting for ${describe(quota)}`)
    return { state, status, children }
  },
})

export type MemberCluster = MemberClusterObject
export const MemberCluster = memberClusterHook.parent
