import { isTerminating, Namespace, type ObjectSet, ResourceQuota, RoleBinding } from 'leasehold/sdk'
import { quotaResources } from '../tier/index.ts'
import type { Claimant } from './budget.ts'
import type { Findings } from './findings.ts'
import { ENFORCEMENT_ANNOTATION, GUARD_NAME } from './labels.ts'
import { listedNamespaces, type Tenant, type TenantNamespace } from './schema.ts'

/** A namespace that is older than this when it gets its first quota was not made by us: it is being adopted. */
const NEW_FOR_SECONDS = 30

/** A namespace that the tenant lists or still has. */
export interface Site extends Claimant {
  name: string
  /** Its entry in the spec and that entry's index. Undefined once it is no longer listed. */
  listing: { entry: TenantNamespace; index: number } | undefined
  /** Observed as ours, and not being deleted. */
  stored: Namespace | undefined
  /** What its own entry says, or last said. */
  enforcement: string | undefined
  audited: boolean
}

/** The listed namespaces in the spec's order, then the others by name. */
export function sitesOf(tenant: Tenant, observed: ObjectSet, findings: Findings, now: Date): Site[] {
  let bound: Set<string | undefined> | undefined
  const isInUse = ({ metadata }: Namespace) => {
    bound ??= new Set(observed.list(RoleBinding).map((binding) => binding.metadata.namespace))
    return (
      bound.has(metadata.name) || now.getTime() - Date.parse(metadata.creationTimestamp ?? '') > NEW_FOR_SECONDS * 1000
    )
  }
  const site = (name: string, listing?: Site['listing'], asks?: Site['asks']): Site => {
    const namespace = observed.get(Namespace, name)
    const leaving = namespace !== undefined && isTerminating(namespace)
    const stored = leaving ? undefined : namespace
    const enforcement = listing ? listing.entry.enforcement : namespace?.metadata.annotations?.[ENFORCEMENT_ANNOTATION]
    const audited = (enforcement ?? tenant.spec.enforcement) === 'Audit'
    const quota = observed.get(ResourceQuota, GUARD_NAME, name)
    const live = stored !== undefined && (quota !== undefined || isInUse(stored))
    return {
      name,
      listing,
      asks,
      stored,
      enforcement,
      audited,
      guarded: stored !== undefined && !audited,
      leaving,
      live,
      quota,
    }
  }

  const listed = new Map<string, Site>()
  for (const [index, entry] of listedNamespaces(tenant).entries()) {
    const path = ['spec', 'namespaces', index]
    if (listed.has(entry.name)) {
      findings.stall('InvalidSpec', `"${entry.name}" is listed twice`, [...path, 'name'])
      continue
    }
    const asks = findings.attempt(() => quotaResources(entry.quota, [...path, 'quota'])) ?? {}
    listed.set(entry.name, site(entry.name, { entry, index }, asks))
  }
  const unlisted = observed.list(Namespace).flatMap(({ metadata: { name } }) => (listed.has(name) ? [] : name))
  return [...listed.values(), ...unlisted.sort().map((name) => site(name))]
}
