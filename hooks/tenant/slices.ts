/** One namespace's part in one resource, in whole units of that resource. */
export interface Holding {
  /** What it should end up with. Undefined when it may only keep what it has. */
  target: bigint | undefined
  /** Its observed `spec.hard`, or zero. */
  hard: bigint
  /** No write that we have made, observed or not, gave it more than this. */
  ceiling: bigint
  /** Its observed `status.hard`, which is what the API server enforces. */
  enforced: bigint
  used: bigint
  /** The observed quota carries the reservation of the present plan. */
  reserved: boolean
  /** The quota controller has counted this resource in it. */
  counted: boolean
}

export interface Slice {
  hard: bigint
  ceiling: bigint
}

export const larger = (a: bigint, b: bigint) => (a > b ? a : b)
const smaller = (a: bigint, b: bigint) => (a < b ? a : b)

/** Those who ask get what they ask for, and the others share the rest. Undefined when the budget cannot cover that. */
export function targetsFor(budget: bigint, asked: readonly (bigint | undefined)[], unit: bigint): bigint[] | undefined {
  let rest = budget
  let sharers = 0n
  for (const amount of asked) {
    if (amount === undefined) sharers++
    else rest -= amount
  }
  if (rest < 0n) return undefined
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
  for (const { target = 0n, ceiling, enforced, used } of holdings)
    excess += larger(larger(target, ceiling), larger(enforced, used))
  const allCounted = holdings.every((holding) => holding.counted)
  const slices = holdings.map(({ target, hard, ceiling, reserved }) => {
    if (target === undefined) return { hard, ceiling }
    const affordable = reserved && allCounted ? target - larger(0n, excess) : 0n
    return { hard: smaller(target, larger(hard, affordable)), ceiling: reserved ? target : larger(target, ceiling) }
  })
  if (excess > 0n) trimHeadroom(budget, holdings, slices)
  return slices
}
