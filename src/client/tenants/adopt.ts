import { hooks } from '../../../hooks/index.ts'
import { listedNamespaces, TENANT_LABEL, Tenant, tenantHook } from '../../../hooks/tenant/index.ts'
import { Tier, tierHook } from '../../../hooks/tier/index.ts'
import {
  describe,
  findCondition,
  type Hook,
  isTerminating,
  Namespace,
  PriorityClass,
  type Resource,
  timestamp,
} from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { lastSyncError } from '../sync-error.ts'
import { type AdoptionRequest, asEdited, type Census, planTenant, type TenantPlan } from './adoption-plan.ts'
import { byName, groupBy, inParallel } from './collections.ts'
import { type Impact, impactsOn, squeezedSiblings } from './impact.ts'
import { type Link, labelledChildren, linkAll, lostLinks } from './links.ts'
import { sweepScratch } from './scratch.ts'
import { editTenant } from './tenant-edit.ts'
import { requireWarningPolicies } from './trial.ts'
import { waitForAll } from './wait.ts'

export interface Adoption {
  tenants: TenantPlan[]
  /** The children of Tiers, Workspaces and any other parents. */
  others: Link[]
}

function refuseRivals(name: string, { namespaces }: AdoptionRequest, { tenants }: Census): void {
  for (const rival of tenants.values()) {
    const wanted = rival.metadata.name !== name && listedNamespaces(rival).find((n) => namespaces.includes(n.name))
    if (wanted) throw new Error(`cannot adopt Namespace ${wanted.name}: ${describe(rival)} lists it`)
  }
}

function othersOfOne(client: Client, hook: Hook, plan: TenantPlan, census: Census): Promise<Link[][]> {
  if (hook === tierHook) return Promise.all([lostLinks(client, hook, { labelled: [plan.tenant.spec.tier] })])
  const labelled = (census.children.get(plan.tenant.metadata.name) ?? []).filter(({ rule }) => rule.kind === Namespace)
  const namespaces = new Set([...labelled.map(({ object }) => object.metadata.name), ...plan.previewed])
  return inParallel(hook.parent.namespaced ? namespaces : [], (namespace) => lostLinks(client, hook, { namespace }))
}

/** What `adopt` would do for one Tenant, or for all when `name` is undefined. It only reads. */
export async function planAdoption(client: Client, name: string | undefined, request: AdoptionRequest) {
  const one = name === undefined ? undefined : await client.get(Tenant, { name })
  if (one && isTerminating(one)) throw new Error(`${describe(one)} is being deleted`)
  const labelled = one && [one.metadata.name, ...(request.from ? [request.from] : [])]
  const [tenants, namespaces, children] = await Promise.all([
    client.list(Tenant),
    client.list(Namespace),
    labelledChildren(client, tenantHook, { labelled }),
  ])
  const census: Census = {
    tenants: byName(tenants),
    namespaces: byName(namespaces),
    children: groupBy(children, ({ object }) => object.metadata.labels?.[TENANT_LABEL]),
  }
  const chosen = one ? [one] : tenants.filter((tenant) => !isTerminating(tenant))
  const plans = chosen.map((tenant) => planTenant(tenant, census, request))
  if (one) refuseRivals(one.metadata.name, request, census)
  const others = await inParallel(
    hooks.filter((hook) => hook !== tenantHook),
    async (hook) =>
      one ? (await othersOfOne(client, hook, plans[0] as TenantPlan, census)).flat() : lostLinks(client, hook),
  )
  return { tenants: plans, others: others.flat() } satisfies Adoption
}

export interface Preview {
  impacts: Impact[]
  /** Harm to the tenants' other namespaces. */
  squeezed: string[]
}

/** Tries out each namespace that comes under new rules. `client` must be able to make scratch namespaces. */
export async function previewAdoption(client: Client, { tenants }: Adoption, signal: AbortSignal): Promise<Preview> {
  const preview: Preview = { impacts: [], squeezed: [] }
  const plans = tenants.filter((plan) => plan.previewed.length > 0)
  if (plans.length === 0) return preview
  await Promise.all([requireWarningPolicies(client), sweepScratch(client)])
  const [tiers, priorityClasses] = await Promise.all([client.list(Tier).then(byName), client.list(PriorityClass)])
  for (const plan of plans) {
    const tier = tiers.get(plan.tenant.spec.tier)
    if (!tier)
      throw new Error(`${describe(plan.tenant)} names the Tier "${plan.tenant.spec.tier}", which does not exist`)
    const setting = { tenant: asEdited(plan), tier, priorityClasses }
    preview.impacts.push(...(await impactsOn(client, setting, plan.previewed, signal)))
    if (plan.entries) preview.squeezed.push(...(await squeezedSiblings(client, setting)))
  }
  return preview
}

function currentCondition(parent: Resource<unknown>, type: string) {
  const condition = findCondition(parent.status, type)
  return condition?.observedGeneration === parent.metadata.generation ? condition : undefined
}

/** A sync that saw the namespace before the edit would enforce it, or delete it under `deletionPolicy: Delete`. */
async function editFirst(client: Client, { tenant, entries }: TenantPlan, signal: AbortSignal): Promise<Tenant> {
  const edited = entries ? await editTenant(client, tenant, 'namespaces', entries) : tenant
  if (client.options.dryRun) return edited
  const late = await waitForAll(client, Tenant, [edited], (seen) => Boolean(currentCondition(seen, 'Ready')), {
    signal,
  })
  if (late.length > 0) throw new Error(`${describe(tenant)} has not been synced; is Metacontroller running?`)
  return edited
}

const MOST_EXPLAINED = 20

async function untilReady(client: Client, tenants: Tenant[], since: string, signal: AbortSignal): Promise<string[]> {
  const stalled: Tenant[] = []
  const isDone = (tenant: Tenant) => {
    if (currentCondition(tenant, 'Stalled')) stalled.push(tenant)
    return Boolean(currentCondition(tenant, 'Stalled')) || currentCondition(tenant, 'Ready')?.status === 'True'
  }
  const late = await waitForAll(client, Tenant, tenants, isDone, { signal })
  return inParallel([...byName([...stalled, ...late]).values()].entries(), async ([index, tenant]) => {
    const refusal = index < MOST_EXPLAINED && (await lastSyncError(client, tenant, since))
    const cause = findCondition(tenant.status, 'Ready')?.message ?? 'it has not been synced; is Metacontroller running?'
    return `${describe(tenant)} is not Ready: ${cause}${refusal ? `\n  Metacontroller: ${refusal}` : ''}`
  })
}

/** Carries a plan out, and waits for the Tenants. Returns what went wrong. */
export async function adopt(client: Client, { tenants, others }: Adoption, signal: AbortSignal): Promise<string[]> {
  const since = timestamp(new Date())
  const changing = tenants.filter((plan) => plan.entries || plan.links.length > 0)
  const edited = await inParallel(changing, async (plan) =>
    plan.previewed.length > 0 ? { ...plan, tenant: await editFirst(client, plan, signal) } : plan,
  )
  const failures = await linkAll(client, [...changing.flatMap((plan) => plan.links), ...others], signal)
  const failed = new Set(failures.map(({ parent }) => parent.metadata.uid))
  const awaited = edited.filter(({ tenant, obstacles }) => obstacles.length === 0 && !failed.has(tenant.metadata.uid))
  const unready = client.options.dryRun
    ? []
    : await untilReady(
        client,
        awaited.map((plan) => plan.tenant),
        since,
        signal,
      )
  return [...failures.map(({ message }) => message), ...unready]
}
