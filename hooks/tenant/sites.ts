import { isTerminating, Namespace, type ObjectSet, ResourceQuota } from 'leasehold/sdk'
import { quotaResources } from '../tier/index.ts'
import type { Claimant } from './budget.ts'
import type { Findings } from './findings.ts'
import { GUARD_NAME, WARN_ANNOTATION } from './labels.ts'
import { listedNamespaces, type Tenant, type TenantNamespace } from './schema.ts'

/** A namespace that the tenant lists or still has. */
export interface Site extends Claimant {
  name: string
  /** Its entry in the spec and that entry's index. Undefined once it is no longer listed. */
  listing: { entry: TenantNamespace; index: number } | undefined
  /** Observed as ours, and not being deleted. */
  stored: Namespace | undefined
  audited: boolean
}

function site(
  observed: ObjectSet,
  name: string,
  audited: boolean,
  listing?: Site['listing'],
  asks?: Site['asks'],
): Site {
  const namespace = observed.get(Namespace, name)
  const stored = namespace && !isTerminating(namespace) ? namespace : undefined
  return {
    name,
    listing,
    asks,
    stored,
    audited,
    guarded: stored !== undefined && !audited,
    quota: observed.get(ResourceQuota, GUARD_NAME, name),
  }
}

/** The listed namespaces in the spec's order, then the others by name. */
export function sitesOf(tenant: Tenant, observed: ObjectSet, findings: Findings): Site[] {
  const listed = new Map<string, Site>()
  for (const [index, entry] of listedNamespaces(tenant).entries()) {
    const path = ['spec', 'namespaces', index]
    if (listed.has(entry.name)) {
      findings.stall('InvalidSpec', `"${entry.name}" is listed twice`, [...path, 'name'])
      continue
    }
    const asks = findings.attempt(() => quotaResources(entry.quota, [...path, 'quota'])) ?? {}
    const audited = (entry.enforcement ?? tenant.spec.enforcement) === 'Audit'
    listed.set(entry.name, site(observed, entry.name, audited, { entry, index }, asks))
  }
  const unlisted = observed
    .list(Namespace)
    .filter(({ metadata }) => !listed.has(metadata.name))
    .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1))
    .map(({ metadata }) => site(observed, metadata.name, metadata.annotations?.[WARN_ANNOTATION] === '*'))
  return [...listed.values(), ...unlisted]
}
