import { digest, type KubeObject } from 'leasehold/sdk'
import type { Quantities, Tier } from '../tier/index.ts'
import type { Plan } from './budget.ts'
import type { Tenant } from './schema.ts'
import type { Site } from './sites.ts'

function version({ metadata }: KubeObject): string {
  return `${metadata.uid?.slice(0, 8)}.${metadata.generation}`
}

/** The targets depend on the two specs and on what unlisted namespaces hold. No version of any of those ever returns. */
export function planFor(tenant: Tenant, tier: Tier, budget: Quantities, sites: readonly Site[]): Plan {
  const unlisted = sites.flatMap(({ listing, name, quota }) =>
    listing ? [] : `${name}@${quota?.metadata.resourceVersion}`,
  )
  return {
    budget,
    id: `${version(tenant)}/${version(tier)}${unlisted.length > 0 ? `/${digest(unlisted)}` : ''}`,
    uncontested: (tenant.metadata.generation ?? 1) === 1 && sites.length === 1,
  }
}
