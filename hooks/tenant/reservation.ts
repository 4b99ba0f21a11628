import { isQuantity, isRecord, type ResourceQuota } from 'leasehold/sdk'
import { RESERVATION_ANNOTATION } from './labels.ts'

export interface Reservation {
  /** The id of the plan that it was made for. */
  plan: string
  /** Only the resources whose ceiling is above `spec.hard`. */
  ceilings: Record<string, string>
}

export function reservationOf(quota: ResourceQuota | undefined): Reservation | undefined {
  const text = quota?.metadata.annotations?.[RESERVATION_ANNOTATION]
  if (!text) return undefined
  try {
    const { plan, ceilings } = JSON.parse(text)
    const valid = isRecord(ceilings) && Object.values(ceilings).every((amount) => isQuantity(String(amount)))
    return valid ? { plan, ceilings: ceilings as Record<string, string> } : undefined
  } catch {
    // Edited by hand. The next write replaces it.
    return undefined
  }
}
