import { digest, listSome } from 'leasehold/sdk'
import type { Constraints } from '../constraints.ts'
import type { MemberCluster } from '../member/schema.ts'
import { roomFor } from './room.ts'

export interface Choice {
  /** Absent when nothing fits. */
  cluster?: string
  reason: string
}

/** Weighted rendezvous hashing: each member has the highest score for a share of all names, in proportion to its room. */
function score(tenant: string, member: string, room: number): number {
  const draw = (Number.parseInt(digest([tenant, member], 12), 16) + 0.5) / 2 ** 48
  return room / -Math.log(draw)
}

function explain(passedOver: [member: string, cause: string][]): string {
  const byCause = new Map<string, string[]>()
  for (const [member, cause] of passedOver.sort()) byCause.set(cause, [...(byCause.get(cause) ?? []), member])
  return [...byCause].map(([cause, members]) => `${listSome(members)}: ${cause}`).join('; ')
}

function named(cluster: string, tenant: Constraints, members: readonly MemberCluster[]): Choice {
  const member = members.find(({ metadata }) => metadata.name === cluster)
  if (!member) return { reason: `there is no MemberCluster ${cluster}` }
  const room = roomFor(tenant, member)
  return typeof room === 'string' ? { reason: `${cluster}: ${room}` } : { cluster, reason: 'spec.cluster named it' }
}

export function choose(name: string, tenant: Constraints, members: readonly MemberCluster[]): Choice {
  if (tenant.cluster) return named(tenant.cluster, tenant, members)
  const passedOver: [string, string][] = []
  const fitting: { member: string; priority: number; room: number }[] = []
  for (const member of members) {
    const room = roomFor(tenant, member)
    if (typeof room === 'string') passedOver.push([member.metadata.name, room])
    else fitting.push({ member: member.metadata.name, priority: member.spec.priority, room })
  }
  if (fitting.length === 0) return { reason: explain(passedOver) || 'there is no MemberCluster' }

  const highest = Math.max(...fitting.map(({ priority }) => priority))
  const rivals = fitting.filter(({ priority }) => priority === highest)
  for (const { member, priority } of fitting) if (priority < highest) passedOver.push([member, 'lower priority'])
  const scores = rivals.map(({ member, room }) => score(name, member, room))
  const cluster = rivals[scores.indexOf(Math.max(...scores))]?.member
  const how =
    rivals.length === 1 ? 'the only member that fitted' : `drawn by free capacity from ${rivals.length} members`
  const others = passedOver.length > 0 ? `. Passed over: ${explain(passedOver)}` : ''
  return { cluster, reason: `${how} at priority ${highest}${others}` }
}
