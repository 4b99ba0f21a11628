import { build, ResourceQuota } from 'leasehold/sdk'
import type { Allotment } from './budget.ts'
import { GUARD_NAME, RESERVATION_ANNOTATION } from './labels.ts'

export function resourceQuota(namespace: string, { hard, reservation }: Allotment): ResourceQuota {
  const quota: ResourceQuota = build(ResourceQuota, { metadata: { name: GUARD_NAME, namespace }, spec: { hard } })
  if (reservation) quota.metadata.annotations = { [RESERVATION_ANNOTATION]: JSON.stringify(reservation) }
  return quota
}

/** The API server enforces `status.hard`, which the quota controller copies from the spec. */
export function isEnforced(quota: ResourceQuota | undefined): boolean {
  const enforced = quota?.status?.hard
  if (!enforced) return false
  for (const resource in quota.spec?.hard) if (enforced[resource] !== quota.spec.hard[resource]) return false
  return true
}
