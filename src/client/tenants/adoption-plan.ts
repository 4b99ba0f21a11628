import {
  listedNamespaces,
  TENANT_LABEL,
  Tenant,
  type TenantNamespace,
  TIER_LABEL,
  tenantHook,
  WARN_ANNOTATION,
} from '../../../hooks/tenant/index.ts'
import {
  type ChildRule,
  describe,
  isKind,
  isTerminating,
  type KubeObject,
  keeperOf,
  Namespace,
} from '../../sdk/index.ts'
import { gitOwnerOf } from '../git-owner.ts'
import { isLinked, type Link } from './links.ts'

export interface AdoptionRequest {
  /** Namespaces that the administrator named. No other is taken unless it is labelled for the tenant already. */
  namespaces: string[]
  /** Put the named namespaces under `enforcement: Audit`. */
  audit?: boolean
  /** A deleted tenant whose named namespaces may be taken. */
  from?: string
}

export interface TenantPlan {
  tenant: Tenant
  /** The new `spec.namespaces`, where the request needs another. */
  entries?: TenantNamespace[]
  links: Link[]
  /** Namespaces that come under other rules than they had. */
  previewed: string[]
  /** What is left as it is, and keeps the Tenant from being Ready. */
  obstacles: string[]
  notes: string[]
}

export interface Census {
  tenants: ReadonlyMap<string, Tenant>
  namespaces: ReadonlyMap<string, Namespace>
  /** The objects that carry each value of the tenant label. */
  children: ReadonlyMap<string | undefined, { rule: ChildRule; object: KubeObject }[]>
}

const NAMESPACE_RULE = tenantHook.behaviour.children.find((rule) => rule.kind === Namespace) as ChildRule

function entriesFor(tenant: Tenant, { namespaces, audit }: AdoptionRequest): TenantNamespace[] | undefined {
  const before = listedNamespaces(tenant)
  const added = namespaces.filter((name) => !before.some((entry) => entry.name === name))
  const after = [...before, ...added.map((name): TenantNamespace => ({ name }))].map((entry) =>
    audit && namespaces.includes(entry.name) && (entry.enforcement ?? tenant.spec.enforcement) !== 'Audit'
      ? { ...entry, enforcement: 'Audit' as const }
      : entry,
  )
  return after.some((entry, index) => entry !== before[index]) ? after : undefined
}

function foreignLabel(other: string, namespace: string, { tenants }: Census, from?: string): string | undefined {
  const owner = tenants.get(other)
  if (owner) return `it is labelled for Tenant ${other}, which exists`
  return from === other
    ? undefined
    : `it was left by Tenant ${other}; to hand its data over, name ${namespace} and add --from ${other}`
}

function obstacleTo(namespace: Namespace, tenant: Tenant, census: Census, request: AdoptionRequest) {
  const { name, labels, ownerReferences = [] } = namespace.metadata
  const label = labels?.[TENANT_LABEL]
  const named = request.namespaces.includes(name)
  if (isTerminating(namespace)) return 'it is being deleted'
  if (isLinked({ parent: tenant, object: namespace })) return undefined
  if (!label && !named)
    return `it is not labelled for the tenant; to take it: leasehold adopt ${tenant.metadata.name} ${name}`
  const foreign = label && label !== tenant.metadata.name
  const refusal = foreign && foreignLabel(label, name, census, named ? request.from : undefined)
  // Another owner's controller could delete the namespace, and dynamic-apply would merge two owners of one name.
  const owner = ownerReferences.find((each) => each !== keeperOf(namespace) && each.uid !== tenant.metadata.uid)
  return refusal || (owner && `it still has an owner reference to ${owner.kind} ${owner.name} of ${owner.apiVersion}`)
}

/** Whether the namespace has its Tier's rules already, as after a restore. */
function keepsItsRules({ metadata }: Namespace, { spec }: Tenant, entry: TenantNamespace): boolean {
  const wasAudited = metadata.annotations?.[WARN_ANNOTATION] === '*'
  const isAudited = (entry.enforcement ?? spec.enforcement) === 'Audit'
  return metadata.labels?.[TIER_LABEL] === spec.tier && (isAudited || !wasAudited)
}

/** The listed namespaces that are to be the tenant's. */
function takeListed(plan: TenantPlan, census: Census, request: AdoptionRequest): Namespace[] {
  const { tenant } = plan
  return (plan.entries ?? listedNamespaces(tenant)).flatMap((entry) => {
    const named = request.namespaces.includes(entry.name)
    const namespace = census.namespaces.get(entry.name)
    if (!namespace && named) throw new Error(`there is no namespace "${entry.name}"`)
    if (!namespace) return []
    const obstacle = obstacleTo(namespace, tenant, census, request)
    if (obstacle && named) throw new Error(`cannot adopt ${describe(namespace)}: ${obstacle}`)
    if (obstacle) {
      plan.obstacles.push(`${describe(namespace)} is not taken: ${obstacle}`)
      return []
    }
    const settled = isLinked({ parent: tenant, object: namespace }) || keepsItsRules(namespace, tenant, entry)
    if (named || !settled) plan.previewed.push(entry.name)
    return [namespace]
  })
}

/** Namespaces that the tenant had and no longer lists. Linked, they count against its budget again. */
function takeUnlisted(plan: TenantPlan, census: Census): Namespace[] {
  const { tenant } = plan
  const listed = new Set((plan.entries ?? listedNamespaces(tenant)).map(({ name }) => name))
  return (census.children.get(tenant.metadata.name) ?? []).flatMap(({ object }) => {
    if (!isKind(Namespace, object) || listed.has(object.metadata.name)) return []
    if (isLinked({ parent: tenant, object })) return [object]
    const reason =
      (tenant.spec.deletionPolicy === 'Delete' && 'deletionPolicy: Delete would delete it') ||
      (object.metadata.labels?.[TIER_LABEL] !== tenant.spec.tier && "it is not under the tenant's Tier") ||
      obstacleTo(object, tenant, census, { namespaces: [] })
    if (reason) plan.notes.push(`${describe(object)} is not listed, and is left as it is: ${reason}`)
    return reason ? [] : [object]
  })
}

/** Decides what one Tenant takes. Throws when the request itself cannot be met. */
export function planTenant(tenant: Tenant, census: Census, request: AdoptionRequest): TenantPlan {
  const entries = entriesFor(tenant, request)
  const plan: TenantPlan = { tenant, entries, links: [], previewed: [], obstacles: [], notes: [] }
  const namespaces = [...takeListed(plan, census, request), ...takeUnlisted(plan, census)]
  const taken = new Set(namespaces.map(({ metadata }) => metadata.name))
  const own = (census.children.get(tenant.metadata.name) ?? []).filter(({ rule, object: { metadata } }) =>
    // A grant is linked wherever it is, so that the hook can revoke it.
    metadata.namespace ? taken.has(metadata.namespace) || rule.grants : rule !== NAMESPACE_RULE,
  )
  const handedOver = (request.from && request.from !== tenant.metadata.name && census.children.get(request.from)) || []
  const candidates = [
    ...namespaces.map((object) => ({ rule: NAMESPACE_RULE, object })),
    ...own,
    ...handedOver.filter(({ object }) => request.namespaces.includes(object.metadata.namespace ?? '')),
  ]
  plan.links = candidates.map((child) => ({ hook: tenantHook, parent: tenant, ...child })).filter((l) => !isLinked(l))
  return plan
}

/** Why the plan's edit of the Tenant must be made elsewhere. */
export function editBelongsTo({ tenant, entries }: TenantPlan): string | undefined {
  return entries && gitOwnerOf(tenant)
}

export function asEdited({ tenant, entries }: TenantPlan): Tenant {
  return Tenant.read(entries ? ({ ...tenant, spec: { ...tenant.spec, namespaces: entries } } as Tenant) : tenant)
}
