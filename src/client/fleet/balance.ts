import {
  FleetTenant,
  fullness,
  homeOf,
  isAbandoned,
  MemberCluster,
  roomFor,
  TenantPlacement,
} from '../../../hooks/fleet/index.ts'
import { findCondition } from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { isApiError } from '../errors.ts'
import { byName, groupBy } from '../tenants/collections.ts'

export interface Fleet {
  /** With exact counts of tenants, where a MemberCluster's own status may lag a little. */
  members: MemberCluster[]
  /** `cluster` is absent while it has no place. */
  tenants: { tenant: FleetTenant; cluster?: string }[]
  /** The placements of deleted FleetTenants. */
  abandoned: TenantPlacement[]
}

export function withUsage(member: MemberCluster, usage: object): MemberCluster {
  return { ...member, status: { ...member.status, usage: { ...member.status?.usage, ...usage } } }
}

export function fleetOf(members: MemberCluster[], fleetTenants: FleetTenant[], placements: TenantPlacement[]): Fleet {
  const records = byName(placements)
  const tenants = fleetTenants.map((tenant) => ({
    tenant,
    cluster: homeOf(records.get(tenant.metadata.name))?.cluster ?? tenant.status?.cluster,
  }))
  const placed = groupBy(tenants, ({ cluster }) => cluster)
  const live = byName(fleetTenants)
  return {
    members: members.map((member) => withUsage(member, { tenants: placed.get(member.metadata.name)?.length ?? 0 })),
    tenants,
    abandoned: placements.filter((each) => isAbandoned(each) && homeOf(each) && !live.has(each.metadata.name)),
  }
}

export async function readFleet(client: Client): Promise<Fleet> {
  try {
    const lists = [client.list(MemberCluster), client.list(FleetTenant), client.list(TenantPlacement)] as const
    return fleetOf(...(await Promise.all(lists)))
  } catch (error) {
    if (!isApiError(error, 404)) throw error
    throw new Error("this cluster is not a fleet's hub: it lacks the fleet component. Choose the hub with --context")
  }
}

function reasonOf({ status }: FleetTenant | TenantPlacement) {
  const { status: ready, reason = 'Unknown', message = '' } = findCondition(status, 'Ready') ?? {}
  return { ready: ready === 'True', reason, message }
}

/** What `leasehold fleet status` shows. */
export function balanceOf({ members, tenants, abandoned }: Fleet) {
  const known = byName(members)
  const placed = groupBy(tenants, ({ cluster }) => cluster)
  return {
    members: members.map((member) => {
      const { metadata, spec, status } = member
      const room = roomFor({ priority: 0 }, member)
      return {
        name: metadata.name,
        health: status?.health ?? 'Unknown',
        priority: spec.priority,
        limits: spec.limits,
        usage: status?.usage ?? {},
        readyTenants: (placed.get(metadata.name) ?? []).filter(({ tenant }) => reasonOf(tenant).ready).length,
        fullPercent: Math.round(100 * fullness(member).share),
        ...(typeof room === 'string' ? { room: 0, closedBecause: room } : { room: Math.round(room) }),
      }
    }),
    missingMembers: [...placed].flatMap(([name, on]) => (name && !known.has(name) ? { name, tenants: on.length } : [])),
    notReady: tenants.flatMap(({ tenant, cluster }) => {
      const { ready, reason, message } = reasonOf(tenant)
      return ready ? [] : { name: tenant.metadata.name, cluster, reason, message }
    }),
    leaving: tenants.flatMap(({ tenant: { metadata, status } }) =>
      (status?.leaving ?? []).map((cluster) => ({ name: metadata.name, cluster })),
    ),
    deleted: abandoned.map((each) => ({
      name: each.metadata.name,
      cluster: homeOf(each)?.cluster,
      withdrawn: reasonOf(each).reason === 'Withdrawn',
    })),
  }
}
