/** Amounts by resource name, in thousandths. `pods` and `volumes` are resources like any other. */
export type Amounts = Record<string, number>

export interface Group {
  needs: Amounts
  count: number
}

/** How many fit in the room, and which resource says so. */
export function fitIn(room: Amounts, needs: Amounts): { count: number; limit: string } {
  const fits = Object.entries(needs)
    .filter(([, amount]) => amount > 0)
    .map(([limit, amount]) => ({ count: Math.floor((room[limit] ?? 0) / amount), limit }))
  return fits.reduce((least, fit) => (fit.count < least.count ? fit : least))
}

/**
 * Nodes for these pods, largest first. A filled node is repeated for as long as its pods last, so the cost does not
 * grow with their number. Each group must fit on an empty node.
 */
export function nodesFor(node: Amounts, groups: readonly Group[]): number {
  let waiting = groups.map((group) => ({ ...group })).filter(({ count }) => count > 0)
  waiting.sort((a, b) => fitIn(node, a.needs).count - fitIn(node, b.needs).count)
  let nodes = 0
  while (waiting.length > 0) {
    const room = { ...node }
    const placed = waiting.map((group) => {
      const count = Math.min(group.count, fitIn(room, group.needs).count)
      for (const [name, amount] of Object.entries(group.needs)) room[name] = (room[name] ?? 0) - count * amount
      return { group, count }
    })
    const copies = Math.min(...placed.map(({ group, count }) => Math.floor(group.count / count)))
    if (!Number.isFinite(copies)) throw new RangeError('a pod is larger than a node')
    for (const { group, count } of placed) group.count -= copies * count
    nodes += copies
    waiting = waiting.filter(({ count }) => count > 0)
  }
  return nodes
}
