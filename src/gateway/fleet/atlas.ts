import { FleetTenant, MemberCluster, REGION_LABEL } from '../../../hooks/fleet/index.ts'
import type { Identity } from '../../client/identity.ts'
import { groupBy } from '../../client/tenants/collections.ts'
import { findCondition } from '../../sdk/conditions.ts'
import { Directory } from '../directory.ts'
import type { Context } from '../site.ts'

const ALL = 'all'
/** After this, a newcomer is shown their cluster as it is. */
const ARRIVAL_MS = 120_000

function slimTenant({ metadata, status }: FleetTenant) {
  const trouble = findCondition(status, 'Stalled')?.message
  const isNew = metadata.generation === 1 && !trouble && !status?.member?.ready
  const arrivingUntil = isNew ? Date.parse(metadata.creationTimestamp ?? '') + ARRIVAL_MS : 0
  return { name: metadata.name, cluster: status?.cluster, arrivingUntil, trouble }
}
export type TenantEntry = ReturnType<typeof slimTenant>

function slimMember({ metadata, spec, status }: MemberCluster) {
  const url = URL.parse(spec.gatewayUrl ?? '')
  return {
    name: metadata.name,
    region: metadata.labels?.[REGION_LABEL],
    healthy: status?.health === 'Healthy',
    origin: url?.protocol === 'https:' ? url.origin : undefined,
  }
}

/** A cluster on which someone has tenants. `origin` comes from its MemberCluster and from nowhere else. */
export interface Destination extends ReturnType<typeof slimMember> {
  tenants: string[]
}

/** Who has tenants where. */
export class Atlas {
  readonly #tenants: Directory<FleetTenant, TenantEntry>
  readonly #members: Directory<MemberCluster, ReturnType<typeof slimMember>>
  readonly #home: string

  constructor({ account, log, hosts }: Context) {
    const keysOf = ({ metadata, spec }: FleetTenant) => [
      `FleetTenant ${metadata.name}`,
      ...spec.template.spec.members.map(({ kind, name }) => `${kind} ${name}`),
    ]
    this.#tenants = new Directory(account, FleetTenant, slimTenant, keysOf, log)
    this.#members = new Directory(account, MemberCluster, slimMember, ({ metadata }) => [ALL, `=${metadata.name}`], log)
    this.#home = hosts.home
  }

  get ready(): boolean {
    return this.#tenants.ready && this.#members.ready
  }

  has(tenant: string): boolean {
    return this.#tenants.find(`FleetTenant ${tenant}`).length > 0
  }

  servesRegion(region: string): boolean {
    return this.#members.find(ALL).some((member) => member.region === region)
  }

  tenantsOf({ username, groups = [] }: Identity): TenantEntry[] {
    return this.#tenants.find(`User ${username}`, ...groups.map((group) => `Group ${group}`))
  }

  /** Healthy ones first. */
  destinationsOf(tenants: TenantEntry[]): Destination[] {
    const destinations = [...groupBy(tenants, ({ cluster }) => cluster)].flatMap(([name, there]) => {
      if (!name) return []
      const [member = { name, region: undefined, healthy: false, origin: undefined }] = this.#members.find(`=${name}`)
      // The hub's own address would send the browser round in a circle.
      const origin = member.origin === this.#home ? undefined : member.origin
      return { ...member, origin, tenants: there.map((tenant) => tenant.name).sort() }
    })
    const rank = ({ healthy, origin }: Destination) => (origin ? Number(!healthy) : 2)
    return destinations.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name))
  }

  close(): void {
    this.#tenants.close()
    this.#members.close()
  }
}
