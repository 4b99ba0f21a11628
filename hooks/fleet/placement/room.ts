import { isTerminating } from 'leasehold/sdk'
import { type Constraints, selects } from '../constraints.ts'
import type { MemberCluster } from '../member/schema.ts'

const LIMITS = ['tenants', 'namespaces', 'cpuPercent', 'memoryPercent'] as const
type Limit = (typeof LIMITS)[number]

/** How far a member is towards the nearest of its limits. 1 is full. */
export function fullness({ spec, status }: MemberCluster, among: readonly Limit[] = LIMITS) {
  let nearest: { limit: Limit; share: number } = { limit: 'tenants', share: 0 }
  for (const limit of among) {
    const most = spec.limits[limit]
    if (most === undefined) continue
    const share = most === 0 ? 1 : (status?.usage?.[limit] ?? 0) / most
    if (share > nearest.share) nearest = { limit, share }
  }
  return nearest
}

/**
 * A member's free capacity for a tenant, in tenants, or else why it has none. Those words hold no count, so that the
 * status of a tenant that waits is not written again whenever usage moves.
 */
export function roomFor(tenant: Constraints, member: MemberCluster): number | string {
  const { metadata, spec, status } = member
  if (!selects(tenant, metadata.labels)) return 'not selected'
  if (isTerminating(member)) return 'being deleted'
  if (status?.health !== 'Healthy') return `not healthy (${status?.health ?? 'no status yet'})`
  // Naming a member is an administrator's decision, and the way to return tenants to it when a hub is rebuilt.
  const named = tenant.cluster === metadata.name
  if (!named && spec.cordoned) return 'cordoned'
  if (!named && status.taints) return 'tainted in OCM'
  const limits = named ? LIMITS.slice(0, 1) : LIMITS
  const unknown = limits.find((limit) => spec.limits[limit] !== undefined && status.usage?.[limit] === undefined)
  if (unknown) return `no usage known for limits.${unknown}`
  const { limit, share } = fullness(member, limits)
  if (share >= 1) return `full (limits.${limit})`
  const { reserve } = spec
  const open = !named && reserve && tenant.priority < reserve.priority ? (100 - reserve.percent) / 100 : 1
  return share < open ? (open - share) * spec.limits.tenants : `reserved for priority ${reserve?.priority}`
}
