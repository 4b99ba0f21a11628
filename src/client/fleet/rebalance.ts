import { type FleetTenant, fullness, type MemberCluster, roomFor, selects } from '../../../hooks/fleet/index.ts'
import { byName } from '../tenants/collections.ts'
import { type Fleet, withUsage } from './balance.ts'

export interface RebalanceOptions {
  /** Members to empty. */
  drain: string[]
  /** Members within this many percentage points of each other's fullness are in balance. */
  tolerance: number
  /** The most moves to propose. */
  limit: number
}

export interface Move {
  tenant: FleetTenant
  from: string
  /** Absent when it should move and no member fits. */
  to?: string
  why: string
}

const share = (member: MemberCluster) => fullness(member).share

/** The hub knows members' use, not each tenant's, so a tenant is taken to use the average of the member that it leaves. */
function weightOn({ status }: MemberCluster, target?: MemberCluster): Record<string, number> {
  const usage = status?.usage ?? {}
  // One percent of a large member is many of a small one.
  const ratio = (resource: 'cpu' | 'memory') => {
    const [here, there] = [status?.allocatable?.[resource], target?.status?.allocatable?.[resource]]
    return here && there ? here / there : 1
  }
  const scale: Record<string, number> = { cpuPercent: ratio('cpu'), memoryPercent: ratio('memory') }
  return Object.fromEntries(
    Object.entries(usage).map(([name, used]) => [name, (used * (scale[name] ?? 1)) / (usage.tenants || 1)]),
  )
}

function loaded(member: MemberCluster, weight: Record<string, number>, sign: 1 | -1): MemberCluster {
  const usage = Object.entries(member.status?.usage ?? {})
  return withUsage(member, Object.fromEntries(usage.map(([name, used]) => [name, used + sign * (weight[name] ?? 0)])))
}

/** A move leaves data behind, so the least important go first, then those that nobody has pinned, then the newest. */
function leastDisturbedFirst({ tenant: a }: Fleet['tenants'][0], { tenant: b }: Fleet['tenants'][0]): number {
  const pinned = ({ spec }: FleetTenant) => Number(spec.cluster !== undefined)
  const born = ({ metadata }: FleetTenant) => Date.parse(metadata.creationTimestamp ?? '') || 0
  return a.spec.priority - b.spec.priority || pinned(a) - pinned(b) || born(b) - born(a)
}

type Placed = { tenant: FleetTenant; cluster: string }

/** The members as they would be after the moves so far. */
class Plan {
  readonly moves: Move[] = []
  readonly #members: Map<string, MemberCluster>
  readonly #options: RebalanceOptions
  #left: number

  constructor(members: MemberCluster[], options: RebalanceOptions) {
    this.#members = byName(members)
    this.#options = options
    this.#left = options.limit
  }

  shift(from: string, to: string): void {
    const [source, target] = [this.#members.get(from), this.#members.get(to)]
    if (source) this.#members.set(from, loaded(source, weightOn(source), -1))
    if (target) this.#members.set(to, loaded(target, source ? weightOn(source, target) : { tenants: 1 }, 1))
  }

  /** True when the tenant has to leave its member, whether or not another fits. */
  evicts(placed: Placed): boolean {
    const why = this.#left > 0 && this.#mustLeave(placed)
    if (why) this.#propose(placed, this.#targetsFor(placed)[0], why)
    return Boolean(why)
  }

  evenOut(placed: Placed): void {
    const source = this.#members.get(placed.cluster)
    if (!source || this.#left === 0) return
    const after = Math.min(1, share(loaded(source, weightOn(source), -1)))
    const target = this.#targetsFor(placed).find(
      (member) =>
        // Members of a higher priority are meant to fill first.
        (member.spec.priority >= source.spec.priority || share(source) > 1) &&
        100 * (share(source) - share(member)) > this.#options.tolerance &&
        share(loaded(member, weightOn(source, member), 1)) <= after,
    )
    const percent = (member: MemberCluster) => `${member.metadata.name} ${Math.round(100 * share(member))}%`
    if (target) this.#propose(placed, target, `fullness: ${percent(source)}, ${percent(target)}`)
  }

  #mustLeave({ tenant, cluster }: Placed): string | undefined {
    if (this.#options.drain.includes(cluster)) return `${cluster} is being drained`
    const member = this.#members.get(cluster)
    // A missing MemberCluster may be an accident, and the cluster still there.
    if (!member) return undefined
    if (!selects(tenant.spec, member.metadata.labels)) return `its clusterSelector does not select ${cluster}`
    const over = (member.status?.usage?.tenants ?? 0) > member.spec.limits.tenants
    return over ? `${cluster} is over its limit` : undefined
  }

  #targetsFor({ tenant: { spec }, cluster }: Placed): MemberCluster[] {
    const constraints = { priority: spec.priority, clusterSelector: spec.clusterSelector }
    return [...this.#members.values()]
      .filter(({ metadata: { name } }) => name !== cluster && !this.#options.drain.includes(name))
      .filter((member) => typeof roomFor(constraints, member) === 'number')
      .sort((a, b) => b.spec.priority - a.spec.priority || share(a) - share(b))
  }

  #propose({ tenant, cluster }: Placed, target: MemberCluster | undefined, why: string): void {
    this.moves.push({ tenant, from: cluster, to: target?.metadata.name, why })
    if (!target) return
    this.shift(cluster, target.metadata.name)
    this.#left--
  }
}

/** Moves that must be made, then those that even the members out. It changes nothing. */
export function proposeMoves({ members, tenants }: Fleet, options: RebalanceOptions): Move[] {
  const known = new Set([...members.map(({ metadata }) => metadata.name), ...tenants.map(({ cluster }) => cluster)])
  const unknown = options.drain.find((name) => !known.has(name))
  if (unknown !== undefined) throw new Error(`--drain: the fleet has no member ${unknown}`)
  const plan = new Plan(members, options)
  const settled: Placed[] = []
  for (const { tenant, cluster } of [...tenants].sort(leastDisturbedFirst)) {
    if (!cluster) continue
    // A move that has been asked for counts as made.
    if (tenant.spec.cluster && tenant.spec.cluster !== cluster) plan.shift(cluster, tenant.spec.cluster)
    else settled.push({ tenant, cluster })
  }
  for (const placed of settled.filter((each) => !plan.evicts(each))) plan.evenOut(placed)
  return plan.moves
}
