import { isQuantity, parseQuantity } from 'leasehold/sdk'
import { USAGE_CLAIM } from '../labels.ts'
import type { ManagedCluster } from '../ocm.ts'
import type { MemberClusterStatus, Usage } from './schema.ts'

/** The value of a member's usage claim, as in `namespaces=120&cpu=35&memory=140Gi`. */
export function usageClaimValue(report: { namespaces: string; cpu: string; memory: string }): string {
  return new URLSearchParams(report).toString()
}

const MOST = 2 ** 31 - 1

/** A member wrote these, so what is no quantity is unknown rather than a fault. */
function amount(text: string | number | null | undefined): number | undefined {
  return text != null && isQuantity(text) ? Number(parseQuantity(text).milli) / 1000 : undefined
}

export function allocatableOf(managed: ManagedCluster | undefined): MemberClusterStatus['allocatable'] {
  const [cpu, memory] = ['cpu', 'memory'].map((resource) => amount(managed?.status?.allocatable?.[resource]))
  return cpu || memory ? { ...(cpu && { cpu }), ...(memory && { memory }) } : undefined
}

export function reportedUsage(managed: ManagedCluster | undefined): Usage {
  const { clusterClaims, allocatable } = managed?.status ?? {}
  const report = new URLSearchParams(clusterClaims?.find(({ name }) => name === USAGE_CLAIM)?.value)
  const usage: Usage = {}
  const namespaces = amount(report.get('namespaces'))
  if (namespaces !== undefined) usage.namespaces = Math.min(MOST, Math.ceil(namespaces))
  for (const resource of ['cpu', 'memory'] as const) {
    const [used, whole] = [amount(report.get(resource)), amount(allocatable?.[resource])]
    if (used !== undefined && whole) usage[`${resource}Percent`] = Math.min(MOST, Math.floor((100 * used) / whole))
  }
  return usage
}

/**
 * Each write of a MemberCluster wakes every tenant that waits for a place. So a count is published only when it has moved
 * enough to matter, which near empty and near full is always.
 */
export function publishedCount(count: number, published: number | undefined, limit: number): number {
  if (published === undefined) return count
  return Math.abs(count - published) * 20 <= Math.min(count, limit - count) ? published : count
}
