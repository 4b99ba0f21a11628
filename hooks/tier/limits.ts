import { canonicalQuantities, compareQuantities, Stall } from 'leasehold/sdk'
import type { TierSpec } from './schema.ts'

const ASCENDING = ['min', 'defaultRequest', 'default', 'max'] as const

export type ContainerLimits = Partial<Record<(typeof ASCENDING)[number], Record<string, string>>>

function refuseDisorder(limits: ContainerLimits): void {
  const below = new Map<string, { field: string; amount: string }>()
  for (const field of ASCENDING) {
    for (const [resource, amount] of Object.entries(limits[field] ?? {})) {
      const lower = below.get(resource)
      if (lower && compareQuantities(lower.amount, amount) > 0) {
        const detail = `${amount} is less than ${lower.amount}, the ${resource} in limits.${lower.field}`
        throw new Stall('InvalidLimits', detail, ['spec', 'limits', field, resource])
      }
      below.set(resource, { field, amount })
    }
  }
}

/** The limits as the API server stores them. It fills these defaults in, and any that we left out would look like drift. */
export function containerLimits({ min, max, ...given }: TierSpec['limits']): ContainerLimits {
  const standard = { ...max, ...given.default }
  const filled = { min, defaultRequest: { ...min, ...standard, ...given.defaultRequest }, default: standard, max }
  const limits: ContainerLimits = {}
  for (const field of ASCENDING) {
    const quantities = filled[field]
    if (quantities && Object.keys(quantities).length > 0) limits[field] = canonicalQuantities(quantities)
  }
  refuseDisorder(limits)
  return limits
}
