import { canonicalQuantity, formatQuantity, parseQuantity, type QuantityInput, type ResourceQuota } from 'leasehold/sdk'
import type { Quantities } from '../tier/index.ts'
import { type Reservation, reservationOf } from './reservation.ts'
import { chargeOf, type Holding, larger, nextSlices, type Slice, targetsFor } from './slices.ts'

export interface Claimant {
  /** What the spec gives it. Undefined for a namespace that is no longer listed. */
  asks: Quantities | undefined
  /** It exists, and is to have a quota. */
  guarded: boolean
  /** It is being deleted. Kubernetes removes its quota at once, and its pods later. */
  leaving: boolean
  /** Work may be running in it already. */
  live: boolean
  quota: ResourceQuota | undefined
}

export interface Allotment {
  hard: Record<string, string>
  reservation?: Reservation
}

export interface Division {
  /** In the order of the claimants. */
  allotments: Allotment[]
  budget: Record<string, string>
  used: Record<string, string>
  /** Resources whose slices in the spec add up to more than the budget. Those slices stay as they are. */
  oversubscribed: string[]
  /** Resources of which some namespace has less than its slice, because another holds more than its own. */
  short: string[]
  /** Resources of which too little is left to give each namespace a share. */
  scarce: string[]
}

export interface Plan {
  budget: Quantities
  /** Changes whenever the targets may have, and never returns to an earlier value. */
  id: string
  /** The tenant has only ever had this one namespace, so no unobserved write can have given budget to another. */
  uncontested: boolean
}

const WHOLE = 1000n
const MEBIBYTE = 1024n * 1024n * WHOLE

interface Scale {
  total: bigint
  /** Slices are multiples of this many units where they can be. */
  step: bigint
  read(amount: QuantityInput | undefined): bigint
  write(units: bigint): string
}

/** CPU is counted in thousandths and everything else in whole units: the API server refuses half a pod. */
function scaleOf(resource: string, budget: QuantityInput, sharers: number): Scale {
  const { milli, binary } = parseQuantity(budget)
  const unit = resource === 'requests.cpu' || resource === 'limits.cpu' ? 1n : WHOLE
  return {
    total: milli / unit,
    step: binary && milli >= MEBIBYTE * BigInt(sharers) ? MEBIBYTE / unit : 1n,
    read: (amount) => (amount === undefined || amount === '0' ? 0n : parseQuantity(amount).milli / unit),
    write: (units) =>
      units * unit === milli ? canonicalQuantity(budget) : formatQuantity({ milli: units * unit, binary }),
  }
}

interface Account extends Claimant {
  reservation: Reservation | undefined
  allotment: Allotment
}

function holdingOf(account: Account, resource: string, scale: Scale, plan: Plan): Holding {
  const { quota, reservation } = account
  const hard = scale.read(quota?.spec?.hard?.[resource])
  const reserved = scale.read(reservation?.ceilings[resource])
  return {
    target: undefined,
    hard,
    ceiling: larger(reserved, hard),
    enforced: scale.read(quota?.status?.hard?.[resource]),
    used: scale.read(quota?.status?.used?.[resource]),
    reserved: reservation?.plan === plan.id,
    counted: account.guarded ? quota?.status?.hard?.[resource] !== undefined : !account.leaving,
    unlimited: account.live && quota?.spec?.hard?.[resource] === undefined,
  }
}

function allot(
  { allotment, asks }: Account,
  resource: string,
  { hard, ceiling }: Slice,
  scale: Scale,
  plan: Plan,
): void {
  allotment.hard[resource] = scale.write(hard)
  if (ceiling <= hard) return
  // The id follows each unlisted quota's version, so writing it into one would never end.
  allotment.reservation ??= { plan: asks ? plan.id : '', ceilings: {} }
  allotment.reservation.ceilings[resource] = scale.write(ceiling)
}

function divideResource(
  resource: string,
  accounts: readonly Account[],
  listed: readonly Account[],
  plan: Plan,
  division: Division,
): void {
  const scale = scaleOf(resource, plan.budget[resource] as QuantityInput, listed.length)
  const asked = listed.map(({ asks }) => (asks?.[resource] === undefined ? undefined : scale.read(asks[resource])))
  const holdings = accounts.map((account) => holdingOf(account, resource, scale, plan))
  const retained = holdings.reduce((sum, holding, index) => (index < listed.length ? sum : sum + chargeOf(holding)), 0n)
  const targets = targetsFor(scale.total, retained, asked, scale.step)
  for (const [index, holding] of holdings.entries()) holding.target = targets?.[index]
  if (scale.total > 0n && targets?.some((target, index) => target === 0n && asked[index] === undefined))
    division.scarce.push(resource)
  const slices =
    plan.uncontested && targets ? targets.map((hard) => ({ hard, ceiling: hard })) : nextSlices(scale.total, holdings)

  let used = 0n
  let short = false
  for (const [index, account] of accounts.entries()) {
    const slice = slices[index] as Slice
    const holding = holdings[index] as Holding
    allot(account, resource, slice, scale, plan)
    used += holding.used
    short ||= account.guarded && slice.hard < (holding.target ?? 0n)
  }
  division.budget[resource] = scale.write(scale.total)
  if (used > 0n) division.used[resource] = scale.write(used)
  if (!targets) division.oversubscribed.push(resource)
  if (short) division.short.push(resource)
}

/** A slice may also limit a resource that the budget does not. */
function askedLimits(asks: Quantities | undefined): Record<string, string> {
  const limits: Record<string, string> = {}
  for (const [resource, amount] of Object.entries(asks ?? {})) {
    const scale = scaleOf(resource, amount, 1)
    limits[resource] = scale.write(scale.total)
  }
  return limits
}

/** Cuts the budget into the quotas to write now. Listed claimants come first. */
export function divideBudget(plan: Plan, claimants: readonly Claimant[]): Division {
  const accounts = claimants.map(({ asks, guarded, leaving, live, quota }) => ({
    asks,
    guarded,
    leaving,
    live,
    quota,
    reservation: reservationOf(quota),
    allotment: { hard: askedLimits(asks) },
  }))
  const allotments = accounts.map((account) => account.allotment)
  const division: Division = { allotments, budget: {}, used: {}, oversubscribed: [], short: [], scarce: [] }
  const listed = accounts.filter((account) => account.asks)
  for (const resource in plan.budget) divideResource(resource, accounts, listed, plan, division)
  return division
}
