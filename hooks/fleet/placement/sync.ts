import {
  build,
  controllerOf,
  isTerminating,
  type KubeObject,
  keeperOf,
  listSome,
  ObjectSet,
  reconciling,
  resting,
  type State,
  type SyncContext,
  type SyncResult,
  stalled,
} from 'leasehold/sdk'
import { selects } from '../constraints.ts'
import { MemberCluster } from '../member/index.ts'
import { ManifestWork } from '../ocm.ts'
import { Seat } from '../seat.ts'
import { choose } from './choose.ts'
import { isAcknowledged, progress } from './feedback.ts'
import {
  type Home,
  homeOf,
  seeks,
  type TenantPlacement,
  type TenantPlacementSpec,
  type TenantPlacementStatus,
} from './schema.ts'
import { delivery, isWithdrawal, withdrawal, workName } from './work.ts'

type Context = SyncContext<TenantPlacementSpec, TenantPlacementStatus>
type Result = SyncResult<TenantPlacementStatus> & { status: TenantPlacementStatus }

const NO_ROOM_RESYNC_SECONDS = 120

const clusterOf = ({ metadata }: KubeObject) => metadata.namespace as string

function seatOn({ metadata: { name } }: TenantPlacement, { cluster, reason }: Home): Seat {
  return build(Seat, { metadata: { name, namespace: cluster }, spec: { reason } })
}

/**
 * However its FleetTenant was deleted, the garbage collector leaves a placement with the keeper as its only owner.
 * One that comes from a backup has no owner at all.
 */
export function isAbandoned(placement: KubeObject): boolean {
  return keeperOf(placement) !== undefined && !controllerOf(placement)
}

/** Finds a member and takes a Seat there. Nothing is delivered until the FleetTenant has recorded that as the home. */
function search({ parent, observed, related }: Context, home: Home | undefined): Result {
  const { spec, metadata, status } = parent
  const held = observed.list(Seat).filter((seat) => {
    const member = related.get(MemberCluster, clusterOf(seat))
    return member && (spec.cluster ?? clusterOf(seat)) === clusterOf(seat) && selects(spec, member.metadata.labels)
  })
  const placing = reconciling('Placing', 'waiting for a Seat on a member')
  const seat = held.find((each) => clusterOf(each) === status?.offer?.cluster) ?? held[0]
  if (seat) {
    const offer = { cluster: clusterOf(seat), reason: seat.spec.reason ?? '' }
    return { state: placing, status: { offer }, children: [seatOn(parent, offer)] }
  }
  const { cluster, reason } = choose(metadata.name, spec, related.list(MemberCluster))
  if (cluster) return { state: placing, status: {}, children: [seatOn(parent, { cluster, reason })] }
  const state = home ? stalled('CannotMove', `it stays on ${home.cluster}. ${reason}`) : stalled('NoMemberFits', reason)
  return { state, status: {}, children: [], resyncAfterSeconds: NO_ROOM_RESYNC_SECONDS }
}

/** A former member goes on serving the tenant, and hearing of changes to it, until `release`. */
function leave({ parent, observed }: Context, home: Home | undefined, release: boolean) {
  const works = observed.list(ManifestWork).filter((work) => clusterOf(work) !== home?.cluster)
  const children = works
    .filter((work) => !isTerminating(work) && !isAcknowledged(work))
    .map((work) => (release || isWithdrawal(work) ? withdrawal : delivery)(parent, clusterOf(work)))
  return { children, leaving: works.map(clusterOf).sort() }
}

function serve(context: Context, home: Home): Result {
  const { parent, observed } = context
  const work = observed.get(ManifestWork, workName(parent.metadata.name), home.cluster)
  const { state, member } = progress(parent, home.cluster, work)
  const { children, leaving } = leave(context, home, state.type === 'Ready')
  const status: TenantPlacementStatus = { home }
  if (member) status.member = member
  if (leaving.length > 0) status.leaving = leaving
  return { state, status, children: [seatOn(parent, home), delivery(parent, home.cluster), ...children] }
}

function withdraw(context: Context, home: Home | undefined): Result {
  const { parent, observed } = context
  const { children, leaving } = leave(context, home, true)
  const work = home && observed.get(ManifestWork, workName(parent.metadata.name), home.cluster)
  // The work goes only once the status says so. Otherwise its absence would look like a lost work, to be made again.
  const noted = parent.status?.withdrawn === true && (!work || isWithdrawal(work))
  if (home && !noted) children.push(withdrawal(parent, home.cluster))
  if (home && (work || !noted)) leaving.push(home.cluster)
  const state: State =
    leaving.length > 0
      ? reconciling('Withdrawing', `waiting for ${listSome(leaving)} to delete the Tenant`)
      : resting('Withdrawn', 'the FleetTenant is gone. Its namespaces are kept, and one of this name returns to them')
  return { state, status: { home, withdrawn: !home || noted || isAcknowledged(work) }, children }
}

function place(context: Context, home: Home | undefined): Result {
  if (!home) return search(context, home)
  const served = serve(context, home)
  if (!seeks(context.parent.spec, home)) return served
  const found = search(context, home)
  return {
    ...found,
    status: { ...served.status, ...found.status },
    children: [...served.children, ...found.children],
  }
}

export function sync(context: Context): Result {
  const { parent, observed } = context
  const home = homeOf(parent)
  if (isAbandoned(parent)) return withdraw(context, home)
  const result = place(context, home)
  if (result.state.type !== 'Stalled') return result
  // A stall holds every child, so those that must go are let go first.
  const wanted = new ObjectSet(result.children)
  const spare = [...observed.list(Seat), ...observed.list(ManifestWork)].some(
    (child) => !isTerminating(child) && !wanted.match(child),
  )
  return spare ? { ...result, state: reconciling(result.state.reason, result.state.message) } : result
}
