import { FleetTenant } from '../../hooks/fleet/index.ts'
import { balanceOf, type Fleet, readFleet } from '../client/fleet/balance.ts'
import { type Move, proposeMoves } from '../client/fleet/rebalance.ts'
import { reportUsage } from '../client/fleet/report.ts'
import { gitOwnerOf } from '../client/git-owner.ts'
import { formatObjects, type ObjectFormat } from '../files/write.ts'
import { typeOf } from '../sdk/index.ts'
import { type ClusterOptions, connect } from './cluster-options.ts'
import { formatTable } from './table.ts'
import { counted, printData, say, section } from './tenant-output.ts'

const MOST_LINES = 20

function some(heading: string, lines: string[]): void {
  const rest = lines.length - MOST_LINES
  section(`\n${heading}`, rest > 0 ? [...lines.slice(0, MOST_LINES), `and ${rest} more: see -o yaml`] : lines)
}

function against(used: number | undefined, limit: number | undefined, unit = ''): string {
  return `${used === undefined ? '-' : used + unit}${limit === undefined ? '' : `/${limit}${unit}`}`
}

export async function showStatus(options: ClusterOptions): Promise<void> {
  const balance = balanceOf(await readFleet((await connect(options)).client))
  if (options.output) return printData(balance, options.output)
  const rows = balance.members.map(({ name, health, priority, usage, limits, ...member }) => [
    name,
    health,
    String(priority),
    against(usage.tenants, limits.tenants),
    String(member.readyTenants),
    against(usage.namespaces, limits.namespaces),
    against(usage.cpuPercent, limits.cpuPercent, '%'),
    against(usage.memoryPercent, limits.memoryPercent, '%'),
    `${member.fullPercent}%`,
    'closedBecause' in member ? `none: ${member.closedBecause}` : String(member.room),
  ])
  const heading = 'MEMBER HEALTH PRIORITY TENANTS READY NAMESPACES CPU MEMORY FULL ROOM'.split(' ')
  say(rows.length > 0 ? formatTable([heading, ...rows]) : 'The fleet has no MemberCluster.')
  some(
    'Clusters that have tenants and no MemberCluster:',
    balance.missingMembers.map(({ name, tenants }) => `${name}: ${counted(tenants, 'tenant')}`),
  )
  some(
    'Not ready:',
    balance.notReady.map(({ name, reason, message }) => `${name}: ${reason}: ${message}`),
  )
  some(
    'Moved, and still on a former member:',
    balance.leaving.map(({ name, cluster }) => `${name}: ${cluster}`),
  )
  some(
    'Deleted, with their namespaces kept:',
    balance.deleted.map(
      ({ name, cluster, withdrawn }) => `${name}: on ${cluster}${withdrawn ? '' : ', where it may still give access'}`,
    ),
  )
}

function pins({ tenants }: Fleet): Move[] {
  return tenants.flatMap(({ tenant, cluster }) =>
    cluster && !tenant.spec.cluster ? { tenant, from: cluster, to: cluster, why: 'it is there' } : [],
  )
}

interface RebalanceFlags extends ClusterOptions {
  drain?: string[]
  tolerance: number
  limit: number
  pin?: boolean
}

export async function rebalance({ drain = [], tolerance, limit, pin, ...options }: RebalanceFlags): Promise<void> {
  const fleet = await readFleet((await connect(options)).client)
  const all = pin ? pins(fleet) : proposeMoves(fleet, { drain, tolerance, limit })
  const moves = all.filter(({ to }) => to)
  for (const { tenant, to, why } of all) {
    if (!to) console.error(`Warning: no other member fits ${tenant.metadata.name}, though ${why}`)
  }
  if (!pin && moves.length === limit) console.error(`Warning: stopped at --limit ${limit}; more may be needed`)
  if (options.output) {
    const edits = moves.map(({ tenant, to }) => ({
      ...typeOf(FleetTenant),
      metadata: { name: tenant.metadata.name },
      spec: { cluster: to },
    }))
    process.stdout.write(formatObjects(edits, options.output as ObjectFormat))
    return
  }
  if (moves.length === 0) return say('Nothing to propose.')
  const rows = moves.map(({ tenant, from, to, why }) => [
    tenant.metadata.name,
    from,
    `spec.cluster: ${to}`,
    why,
    gitOwnerOf(tenant) ?? '-',
  ])
  say(formatTable([['FLEETTENANT', 'ON', 'EDIT', 'WHY', 'KEPT IN'], ...rows]))
  say('\nNothing was changed. -o yaml prints the edits as kustomize patches.')
  if (!pin) say('A move copies no data: the old namespaces are kept, and their members lose access to them.')
}

export async function report(options: ClusterOptions): Promise<void> {
  const { value, changed } = await reportUsage((await connect(options)).client)
  say(`${changed ? 'reported' : 'unchanged'}: ${value}`)
}
