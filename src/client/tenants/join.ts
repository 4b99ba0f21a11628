import { setTimeout as sleep } from 'node:timers/promises'
import type { PolicyRule } from 'kubernetes-types/rbac/v1.js'
import {
  FROZEN_LABEL,
  listedNamespaces,
  personalTenantName,
  TENANT_LABEL,
  Tenant,
  TIER_LABEL,
} from '../../../hooks/tenant/index.ts'
import { JOIN_VERB, Tier } from '../../../hooks/tier/index.ts'
import { apiGroup, findCondition, Namespace, typeOf } from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { ignoring } from '../errors.ts'
import { canI, type Identity, whoAmI } from '../identity.ts'
import { ServiceAccount } from './kinds.ts'

export interface OwnTenant {
  name: string
  tier: string
  /** The first of its namespaces. */
  namespace: string
  frozen: boolean
}

/** Members cannot list Tiers, but they can read their own RBAC rules. */
export async function joinableTiers(client: Client): Promise<string[]> {
  const apiVersion = 'authorization.k8s.io/v1'
  const { status } = await client.request<{ status: { resourceRules: PolicyRule[] } }>({
    method: 'POST',
    path: `/apis/${apiVersion}/selfsubjectrulesreviews`,
    // A review needs a namespace. Only the cluster-wide rules, which it includes, matter here.
    body: { apiVersion, kind: 'SelfSubjectRulesReview', spec: { namespace: 'kube-public' } },
  })
  const covers = (list: string[] | undefined, value: string) => list?.includes(value) || list?.includes('*')
  const rules = status.resourceRules.filter(
    ({ verbs, apiGroups, resources }) =>
      covers(verbs, JOIN_VERB) && covers(apiGroups, apiGroup(Tier)) && covers(resources, Tier.plural),
  )
  const names = rules.flatMap((rule) => rule.resourceNames ?? [])
  if (rules.some((rule) => !rule.resourceNames?.length)) {
    const tiers = (await client.list(Tier).catch(ignoring(403))) ?? []
    names.push(...tiers.filter((tier) => tier.spec.personal).map((tier) => tier.metadata.name))
  }
  return [...new Set(names)].sort()
}

/** A member may read their Tenant only where its Tier offers self-service, so the namespace is what tells. */
async function look(client: Client, name: string): Promise<{ tenant?: Tenant; own?: OwnTenant }> {
  const tenant = await client.find(Tenant, { name }).catch(ignoring(403))
  const namespace = (tenant && listedNamespaces(tenant)[0]?.name) ?? name
  const labels = (await client.find(Namespace, { name: namespace }).catch(ignoring(403)))?.metadata.labels ?? {}
  const tier = labels[TIER_LABEL]
  if (labels[TENANT_LABEL] !== name || !tier) return { tenant }
  return { tenant, own: { name, tier, namespace, frozen: FROZEN_LABEL in labels } }
}

export interface Profile extends Identity {
  /** The name that the person's own tenant has, or would have. */
  tenantName: string
  tenant?: OwnTenant
  joinableTiers: string[]
}

export async function profileOf(client: Client): Promise<Profile> {
  const [{ username, groups }, tiers] = await Promise.all([whoAmI(client), joinableTiers(client)])
  const tenantName = personalTenantName(username)
  return { username, groups, tenantName, tenant: (await look(client, tenantName)).own, joinableTiers: tiers }
}

function chooseTier({ username, groups = [], joinableTiers: tiers }: Profile): string {
  if (tiers.length > 1) throw new Error(`you may join several Tiers: choose one of ${tiers.join(', ')} with --tier`)
  if (tiers[0]) return tiers[0]
  throw new Error(
    `found no Tier that offers ${username} a personal tenant. Ask an administrator to add one of your groups ` +
      `(${groups.join(', ')}) to a Tier's spec.personal.groups, or name a Tier with --tier`,
  )
}

/** The Tenant to create. Throws when there is no one Tier to put it in. */
export function personalTenant(profile: Profile, wanted?: string) {
  const present = profile.tenant?.tier
  if (present && wanted && wanted !== present) {
    throw new Error(`you already have ${profile.tenantName} in Tier ${present}; only an administrator can move it`)
  }
  const members = [{ kind: 'User', name: profile.username, role: 'owner' }]
  const spec = { tier: wanted ?? present ?? chooseTier(profile), members }
  return { ...typeOf(Tenant), metadata: { name: profile.tenantName }, spec }
}

/** False when it was there already. */
export async function createOwnTenant(client: Client, tenant: ReturnType<typeof personalTenant>): Promise<boolean> {
  // Admission stops everyone else from naming a Tier that is missing, but not an administrator.
  await client.get(Tier, { name: tenant.spec.tier }).catch(ignoring(403))
  return (await client.create(Tenant, tenant).catch(ignoring(409))) !== undefined
}

async function isUsable(client: Client, { namespace }: OwnTenant): Promise<boolean> {
  // Pods are refused until Kubernetes has made this account.
  const account = await client.find(ServiceAccount, { name: 'default', namespace }).catch(ignoring(403))
  return account !== undefined && canI(client, { verb: 'create', resource: 'pods', namespace })
}

export async function untilUsable(client: Client, name: string, signal: AbortSignal): Promise<OwnTenant> {
  for (let pause = 50; ; pause = Math.min(1000, pause * 1.5)) {
    const { tenant, own } = await look(client, name)
    if (own && (await isUsable(client, own))) return own
    const stall = findCondition(tenant?.status, 'Stalled')
    if (stall) throw new Error(`Tenant ${name} is stalled, which needs an administrator: ${stall.message}`)
    if (signal.aborted) {
      const cause = findCondition(tenant?.status, 'Ready')?.message
      throw new Error(
        `Tenant ${name} exists, but you cannot use its namespace yet${cause ? ` (${cause})` : ''}.\n` +
          `If the namespace was kept from an earlier tenant, an administrator must run: leasehold adopt ${name}\n` +
          `Otherwise they can see why, and whether you are still a member, with: kubectl describe tenant ${name}`,
      )
    }
    await sleep(pause)
  }
}
