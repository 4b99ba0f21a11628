import {
  describe,
  isApplied,
  type KubeObject,
  LimitRange,
  merged,
  type Namespace,
  type ObjectSet,
  PriorityClass,
  Stall,
  type SyncContext,
  type SyncResult,
} from 'leasehold/sdk'
import { type ContainerLimits, quotaResources, resolveTier, Tier } from '../tier/index.ts'
import { grantsFit, placeBindings } from './access.ts'
import { type Allotment, divideBudget } from './budget.ts'
import { extraMetadata, keepExtraMetadata } from './extra-metadata.ts'
import { Findings } from './findings.ts'
import { freeze, frozenAccounts } from './freeze.ts'
import { observedGuards, placeGuards } from './guards.ts'
import { ENFORCEMENT_ANNOTATION, GUARD_NAME, type PodScreen, TIER_LABEL } from './labels.ts'
import { limitRange } from './limit-range.ts'
import { namespace } from './namespace.ts'
import { ruleAnnotations, ruleLists } from './namespace-rules.ts'
import { networkPolicy } from './network-policy.ts'
import { planFor } from './plan.ts'
import { admitsOrdinaryPods } from './policies/ordinary-pods.ts'
import { copyOfPodRules, hasCopy } from './policies/screened-pods.ts'
import { resourceQuota } from './resource-quota.ts'
import { type Grant, grantsFor, roleBinding, subjectsByRole, validMembers } from './role-bindings.ts'
import { runningWorkspacesQuota } from './running-workspaces.ts'
import type { Tenant, TenantSpec, TenantStatus } from './schema.ts'
import { selfServiceBindings, selfServiceRole } from './self-service.ts'
import { type Site, sitesOf } from './sites.ts'
import { tenantStatus } from './status.ts'

/** What is worked out once and then used for each namespace. */
interface Work {
  tenant: Tenant
  tier: Tier
  limits: ContainerLimits
  grants: Grant[]
  grantsFit: boolean
  labels: Record<string, string>
  annotations: Record<string, string>
  /** Only where the Tier could refuse an ordinary pod. */
  podRules: Record<string, string> | undefined
  frozenAccounts: string | undefined
  observed: ObjectSet
  findings: Findings
  children: KubeObject[]
  discard: KubeObject[]
}

function resolved(tier: Tier) {
  try {
    return resolveTier(tier.spec)
  } catch (error) {
    throw error instanceof Stall ? new Stall('TierInvalid', `${describe(tier)}: ${error.message}`) : error
  }
}

function forbiddenLabels({ spec }: Tier): string[] {
  return spec.warn.includes('forbiddenLabels') ? [] : spec.rules.forbiddenLabels
}

function podScreen(name: string, audited: boolean, { podRules, observed }: Work): PodScreen | undefined {
  if (!podRules) return 'ordinary'
  return !audited && hasCopy(observed.get(LimitRange, GUARD_NAME, name), podRules) ? 'copy' : undefined
}

function namespaceFor({ name, listing, enforcement, audited }: Site, work: Work): Namespace {
  const { tier, findings } = work
  const path = ['spec', 'namespaces', listing?.index ?? 0]
  const labels = extraMetadata(listing?.entry.labels, [...path, 'labels'], forbiddenLabels(tier), findings)
  const annotations = extraMetadata(listing?.entry.annotations, [...path, 'annotations'], [], findings)
  if (enforcement) annotations[ENFORCEMENT_ANNOTATION] = enforcement
  const thawed = namespace({
    name,
    tier,
    audited,
    screen: podScreen(name, audited, work),
    labels: [work.labels, labels],
    annotations: [work.annotations, annotations],
  })
  return work.frozenAccounts === undefined ? thawed : freeze(thawed, work.frozenAccounts)
}

/** The Namespace; once it is observed as ours, its guards; once they stand, the bindings. */
function placeSite(site: Site, allotment: Allotment, work: Work): void {
  const { tenant, tier, observed, findings } = work
  const { name, stored, listing } = site
  const desired = namespaceFor(site, work)
  if (!listing && stored) keepExtraMetadata(desired, stored)
  work.children.push(desired)
  if (!isApplied(desired, stored)) findings.await(desired)
  if (!stored) return

  let mayGrant = work.grantsFit && stored.metadata.labels?.[TIER_LABEL] !== undefined
  if (site.audited) {
    work.discard.push(...observedGuards(observed, name))
  } else {
    const quota = resourceQuota(name, allotment)
    const network = networkPolicy(name, tenant.metadata.name, tier.spec.network)
    const { runningWorkspaces } = tier.spec
    const running = runningWorkspaces === undefined ? undefined : runningWorkspacesQuota(name, runningWorkspaces)
    const limits = limitRange(name, work.limits, work.podRules)
    const guards = placeGuards({ quota, limits, network, running }, observed, findings)
    work.children.push(...guards.children)
    work.discard.push(...guards.discard)
    mayGrant &&= guards.standing
  }
  const bindings = listing ? work.grants.map((grant) => roleBinding(name, grant)) : []
  work.children.push(...placeBindings(bindings, mayGrant, observed, findings))
}

export function sync({
  parent: tenant,
  observed,
  related,
  now,
}: SyncContext<TenantSpec, TenantStatus>): SyncResult<TenantStatus> {
  const { spec, metadata } = tenant
  const tier = related.require(Tier, spec.tier, ['spec', 'tier'])
  const { limits, budget: tierBudget } = resolved(tier)
  const budget = spec.quota ? merged(tierBudget, quotaResources(spec.quota, ['spec', 'quota'])) : tierBudget
  const findings = new Findings()
  const sites = sitesOf(tenant, observed, findings, now)
  const owned = sites.filter((site) => site.stored)

  const division = divideBudget(planFor(tenant, tier, budget, sites), sites)
  for (const resource of division.oversubscribed) {
    const detail = `the slices of ${resource} add up to more than the budget of ${division.budget[resource]}`
    findings.stall('OverBudget', detail, ['spec', 'namespaces'])
  }

  const members = validMembers(spec.members, tier.spec, findings)
  const byRole = subjectsByRole(members)
  const rules = ruleLists({
    tenant: metadata.name,
    tier: tier.spec,
    budget,
    namespaces: owned.filter((site) => site.listing).map((site) => site.name),
    defaultPriorityClass: related.list(PriorityClass).find((priority) => priority.globalDefault)?.metadata.name,
  })
  const annotations = ruleAnnotations(rules)
  const work: Work = {
    tenant,
    tier,
    limits,
    grants: grantsFor(byRole, tier.spec),
    grantsFit: grantsFit(members, sites, findings),
    labels: extraMetadata(spec.namespaceLabels, ['spec', 'namespaceLabels'], forbiddenLabels(tier), findings),
    podRules: admitsOrdinaryPods(tier.spec.rules) ? undefined : copyOfPodRules(annotations),
    annotations: Object.assign(
      annotations,
      extraMetadata(spec.namespaceAnnotations, ['spec', 'namespaceAnnotations'], [], findings),
    ),
    frozenAccounts: spec.frozen
      ? frozenAccounts(
          members,
          owned.map((site) => site.name),
        )
      : undefined,
    observed,
    findings,
    children: [],
    discard: [],
  }
  for (const [index, site] of sites.entries()) {
    const retained = site.stored && spec.deletionPolicy === 'Retain'
    if (site.listing || retained) placeSite(site, division.allotments[index] as Allotment, work)
  }
  if (tier.spec.selfService) {
    const role = selfServiceRole(metadata.name)
    const bindings = selfServiceBindings(metadata.name, byRole.get('owner') ?? [])
    work.children.push(role, ...placeBindings(bindings, observed.match(role) !== undefined, observed, findings))
  }
  const { state, status } = tenantStatus({ tenant, tier: tier.spec, sites, division, findings, now })
  return { state, status, children: work.children, discard: work.discard }
}
