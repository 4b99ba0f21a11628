import { GUARD_NAME, listedNamespaces, TENANT_LABEL, type Tenant, tenantHook } from '../../../hooks/tenant/index.ts'
import type { Tier } from '../../../hooks/tier/index.ts'
import {
  compareQuantities,
  describe,
  type KubeObject,
  LimitRange,
  listSome,
  Namespace,
  NetworkPolicy,
  ObjectSet,
  PersistentVolumeClaim,
  type PriorityClass,
  ResourceQuota,
  RoleBinding,
  render,
} from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { ignoring } from '../errors.ts'
import { inParallel } from './collections.ts'
import { HTTPRoute, Ingress, Service } from './kinds.ts'
import { type Conditions, tryOut, type Verdict } from './trial.ts'
import { claimUsage, countOf, podUsage, serviceUsage, total, type Usage } from './usage.ts'
import { workloadsIn } from './workloads.ts'

export interface Use {
  resource: string
  used: string
  slice: string
  over: boolean
}

/** What enforcing a Tier would do to one live namespace. */
export interface Impact {
  namespace: string
  audited: boolean
  pods: number
  /** What would stop working under Enforce. */
  breakages: string[]
  notes: string[]
  use: Use[]
}

/** A Tenant with the objects that its hook would be shown. */
export interface Setting {
  tenant: Tenant
  tier: Tier
  priorityClasses: PriorityClass[]
}

function rendered({ tenant, tier, priorityClasses }: Setting, enforcement: 'Audit' | 'Enforce'): ObjectSet {
  const namespaces = listedNamespaces(tenant).map((entry) => ({ ...entry, enforcement }))
  const { apiVersion, kind, metadata } = tenant
  const parent = { apiVersion, kind, metadata, spec: { ...tenant.spec, namespaces } }
  const { children, stall } = render(tenantHook, parent, { now: new Date(), related: [tier, ...priorityClasses] })
  if (stall) throw new Error(`${describe(tenant)} would be stalled: ${stall.message}`)
  return new ObjectSet(children)
}

function against(slice: Usage, usage: Usage): Use[] {
  return Object.entries(slice).flatMap(([resource, amount]) => {
    const used = usage[resource] ?? '0'
    return used === '0' ? [] : [{ resource, used, slice: amount, over: compareQuantities(used, amount) > 0 }]
  })
}

function overSlice(use: readonly Use[]): string[] {
  return use
    .filter(({ over }) => over)
    .map(({ resource, used, slice }) => `${resource}: uses ${used} of a slice of ${slice}`)
}

async function usageOf(client: Client, namespace: string, slice: Usage, verdicts: Verdict[], services: Service[]) {
  const claims = await client.list(PersistentVolumeClaim, { namespace })
  const counts = await inParallel(Object.keys(slice), async (resource) => {
    const count = await countOf(client, namespace, resource)
    return count ? { [resource]: count } : {}
  })
  // Pods are charged as they will be once they are replaced, with the Tier's default requests and limits.
  const pods = verdicts.flatMap(({ workload, admitted }) =>
    workload.pods.map(({ spec }) => podUsage(admitted?.spec ?? spec)),
  )
  return total([...pods, ...claims.map(claimUsage), ...services.map(serviceUsage), ...counts])
}

function judgePods(verdicts: readonly Verdict[], { spec }: Tier, impact: Impact): void {
  const capped: string[] = []
  for (const { workload, breaches, admitted } of verdicts) {
    const pods = workload.pods.map(({ metadata }) => metadata.name)
    const subject =
      workload.name === `Pod ${pods[0]}` ? workload.name : `${workload.name} (${listSome(pods, 2) || 'no pods now'})`
    for (const { rule, message } of breaches) {
      if (spec.warn.some((warned) => warned === rule)) impact.notes.push(`${subject} would only be warned: ${message}`)
      else impact.breakages.push(`${subject}: ${message}`)
    }
    const limited = (containers = admitted?.spec?.containers) => containers?.every((c) => c.resources?.limits?.memory)
    if (limited() && !limited(workload.template.spec?.containers)) capped.push(workload.name)
  }
  if (capped.length === 0) return
  const limit = spec.limits.default.memory ?? spec.limits.max?.memory
  impact.notes.push(`containers with no memory limit get one of ${limit} in their next pod: ${listSome(capped)}`)
}

/** Nobody can see who connects. But what is published is meant to be reached from outside the tenant. */
async function judgeIsolation(client: Client, { spec: { network } }: Tier, services: Service[], impact: Impact) {
  if (!network.isolated) return
  const { namespace } = impact
  const [policies, ingresses, routes = []] = await Promise.all([
    client.list(NetworkPolicy, { namespace }),
    client.list(Ingress, { namespace }),
    client.list(HTTPRoute, { namespace }).catch(ignoring(404)),
  ])
  const exposed = services.filter(({ spec }) => spec?.type === 'LoadBalancer' || spec?.type === 'NodePort')
  const published = [...ingresses, ...routes, ...exposed].map(describe)
  const sources = [...network.ingressNamespaces, ...network.ingressCidrs]
  const admitsSome = policies.some(({ metadata, spec }) => metadata.name !== GUARD_NAME && spec?.ingress?.length)
  if (published.length > 0 && sources.length === 0 && !admitsSome) {
    impact.breakages.push(`${listSome(published)}: cut off, since the Tier's network admits no outside source`)
  } else if (services.length > 0) {
    const allowed = ["the tenant's namespaces", ...sources].join(', ')
    impact.notes.push(`its pods will accept connections only from ${allowed}, and what its own NetworkPolicies admit`)
  }
}

async function impactOn(client: Client, setting: Setting, conditions: Conditions, signal: AbortSignal) {
  const { tenant, tier } = setting
  const namespace = conditions.audited.metadata.name
  const [workloads, services, bindings] = await Promise.all([
    workloadsIn(client, namespace),
    client.list(Service, { namespace }),
    client.list(RoleBinding, { namespace, labelSelector: `!${TENANT_LABEL}` }),
  ])
  const verdicts = await tryOut(client, workloads, conditions, signal)
  const slice = conditions.quota.spec?.hard ?? {}
  const use = against(slice, await usageOf(client, namespace, slice, verdicts, services))
  const entry = listedNamespaces(tenant).find(({ name }) => name === namespace)
  const impact: Impact = {
    namespace,
    audited: (entry?.enforcement ?? tenant.spec.enforcement) === 'Audit',
    pods: workloads.reduce((sum, { pods }) => sum + pods.length, 0),
    breakages: overSlice(use),
    notes: [],
    use,
  }
  judgePods(verdicts, tier, impact)
  await judgeIsolation(client, tier, services, impact)
  const names = (objects: KubeObject[]) => listSome(objects.map(({ metadata }) => metadata.name))
  if (bindings.length > 0)
    impact.notes.push(`these RoleBindings stay, and grant access beside the members: ${names(bindings)}`)
  const retained = tenant.status?.retained?.filter((name) => name !== namespace) ?? []
  if (retained.length > 0) impact.notes.push(`the slice may fall short until ${listSome(retained)} is purged`)
  return impact
}

export async function impactsOn(client: Client, setting: Setting, namespaces: string[], signal: AbortSignal) {
  const [audited, enforced] = [rendered(setting, 'Audit'), rendered(setting, 'Enforce')]
  const impacts: Impact[] = []
  for (const name of namespaces) {
    const conditions = {
      audited: audited.get(Namespace, name),
      limits: enforced.get(LimitRange, GUARD_NAME, name),
      quota: enforced.get(ResourceQuota, GUARD_NAME, name),
    } as Conditions
    impacts.push(await impactOn(client, setting, conditions, signal))
  }
  return impacts
}

/** A new entry takes its slice from the tenant's other namespaces, under Audit too. These would be left with too little. */
export async function squeezedSiblings(client: Client, setting: Setting): Promise<string[]> {
  const enforced = rendered(setting, 'Enforce')
  const quotas = await client.list(ResourceQuota, { labelSelector: `${TENANT_LABEL}=${setting.tenant.metadata.name}` })
  return quotas.flatMap(({ metadata: { name, namespace }, status }) => {
    const use = against(enforced.get(ResourceQuota, name, namespace)?.spec?.hard ?? {}, status?.used ?? {})
    const shrunk = use.filter(({ resource, slice }) => compareQuantities(slice, status?.hard?.[resource] ?? 0) < 0)
    return overSlice(shrunk).map((excess) => `Namespace ${namespace} would be left over its slice: ${excess}`)
  })
}
