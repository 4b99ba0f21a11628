/** One namespace's part in one resource, in whole units of that resource. */
export interface Holding {
  /** What it should end up with. Undefined when it may only keep what it has. */
  target?: bigint | undefined
  /** Its observed `spec.hard`, or zero. */
  hard: bigint
  /** No write that we have made, observed or not, gave it more than this. */
  ceiling: bigint
  /** Its observed `status.hard`, which is what the API server enforces. */
  enforced: bigint
  used: bigint
  /** The observed quota carries the reservation of the present plan. */
  reserved: boolean
  /** Its use is known: the quota controller has counted this resource in it. */
  counted: boolean
  /** It is in use with no limit on this resource, so any limit is a shrink. */
  unlimited: boolean
}

export interface Slice {
  hard: bigint
  ceiling: bigint
}

export const larger = (a: bigint, b: bigint) => (a > b ? a : b)
const smaller = (a: bigint, b: bigint) => (a < b ? a : b)

export function chargeOf({ ceiling, enforced, used }: Holding): bigint {
  return larger(ceiling, larger(enforced, used))
}

/**
 * Those who ask get what they ask for, and the others share the rest, less what unlisted namespaces have `retained`.
 * Undefined when the budget cannot cover what is asked.
 */
export function targetsFor(
  budget: bigint,
  retained: bigint,
  asked: readonly (bigint | undefined)[],
  unit: bigint,
): bigint[] | undefined {
  let rest = budget
  let sharers = 0n
  for (const amount of asked) {
    if (amount === undefined) sharers++
    else rest -= amount
  }
  if (rest < 0n) return undefined
  // After a cut below what is retained, a target of zero would starve the listed namespaces for an idle one.
  if (retained < rest) rest -= retained
  const share = sharers > 0n ? (rest / sharers / unit) * unit : 0n
  let remainder = rest - share * sharers
  return asked.map((amount) => {
    if (amount !== undefined) return amount
    const extra = smaller(remainder, unit)
    remainder -= extra
    return share + extra
  })
}

/** After a budget cut, the unused parts of the slices can add up to more than is left. */
function trimHeadroom(budget: bigint, holdings: readonly Holding[], slices: Slice[]): void {
  const headroom = slices.map(({ hard }, index) => larger(0n, hard - (holdings[index] as Holding).used))
  const spare = headroom.reduce((sum, room) => sum + room, 0n)
  const left = larger(
    0n,
    holdings.reduce((rest, { used }) => rest - used, budget),
  )
  if (spare <= left) return
  for (const [index, slice] of slices.entries()) {
    const room = headroom[index] as bigint
    slice.hard -= room - (room * left) / spare
  }
}

/**
 * The next step from the observed slices towards their targets, safe however stale the observations are and in whatever
 * order the writes land.
 *
 * A slice shrinks at once, but is charged at its old ceiling until the write that shrank it is observed. It grows only
 * once its raised ceiling is observed, and only as far as the budget allows were every other slice at its own ceiling.
 */
export function nextSlices(budget: bigint, holdings: readonly Holding[]): Slice[] {
  let excess = -budget
  for (const holding of holdings) excess += larger(holding.target ?? 0n, chargeOf(holding))
  const allCounted = holdings.every((holding) => holding.counted)
  const slices = holdings.map(({ target, hard, ceiling, reserved, unlimited }) => {
    if (target === undefined) return { hard, ceiling }
    const affordable = unlimited || (reserved && allCounted) ? target - larger(0n, excess) : 0n
    return { hard: smaller(target, larger(hard, affordable)), ceiling: reserved ? target : larger(target, ceiling) }
  })
  if (excess > 0n) trimHeadroom(budget, holdings, slices)
  return slices
}
