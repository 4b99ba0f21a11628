import { DAY, DAYS, MINUTE, type WallClock, type Window, weekdayOf } from '../../hooks/headroom/index.ts'
import type { Observation } from './load.ts'

// A placeholder that a workspace displaces orders a new node. So the buffer need not cover the load, only how far the
// load rises while that node starts.

const SLOT_MINUTES = 30
export const SLOTS = DAY / MINUTE / SLOT_MINUTES

/** One half hour of one weekday. */
export interface Slot {
  /** The mean number of workspaces, or undefined when the history never covers this time. */
  running: number | undefined
  replicas: number
}

const mean = (values: readonly number[]) => values.reduce((sum, value) => sum + value, 0) / values.length

/** Whether two sets of rises differ by more than three standard errors of one set that had been split at random. */
function differ(a: readonly number[], b: readonly number[]): boolean {
  const both = [...a, ...b]
  const variance = mean(both.map((value) => value ** 2)) - mean(both) ** 2
  return (mean(a) - mean(b)) ** 2 > 9 * variance * (1 / a.length + 1 / b.length) + 1e-9
}

function quantile(values: readonly number[], share: number): number {
  return Float64Array.from(values).sort()[Math.ceil(share * values.length) - 1] ?? 0
}

/**
 * The buffer for one time of day, by weekday. Days that behave alike share their history, which is the daily pattern.
 * One that stands out, such as a Saturday or the day of a weekly course, keeps its own.
 */
function buffers(risesByDay: number[][], cover: number): number[] {
  const pools = new Map<number[], number[]>()
  let pool: number[] = []
  for (const rises of risesByDay.filter(({ length }) => length > 0).sort((a, b) => mean(a) - mean(b))) {
    if (pool.length > 0 && differ(pool, rises)) pool = []
    pool.push(...rises)
    pools.set(rises, pool)
  }
  return risesByDay.map((rises) => Math.ceil(quantile(pools.get(rises) ?? [], cover) - 1e-9) || 0)
}

/** Seven days from Monday, each of 48 slots. `cover` is the share of past moments whose rise the buffer would hold. */
export function weekOf(observations: readonly Observation[], clock: WallClock, cover: number): Slot[][] {
  const seen = DAYS.map(() => Array.from({ length: SLOTS }, (): Observation[] => []))
  for (const observation of observations) {
    const reading = clock.readingAt(observation.time)
    seen[weekdayOf(reading)]?.[Math.floor((reading % DAY) / MINUTE / SLOT_MINUTES)]?.push(observation)
  }
  const risesAt = (slot: number) => seen.map((day) => day[slot]?.map(({ rise }) => rise) ?? [])
  const bySlot = Array.from({ length: SLOTS }, (_, slot) => buffers(risesAt(slot), cover))
  return seen.map((slots, day) =>
    slots.map((found, slot) => ({
      running: found.length > 0 ? mean(found.map(({ running }) => running)) : undefined,
      replicas: bySlot[slot]?.[day] ?? 0,
    })),
  )
}

export function timeOfSlot(slot: number): string {
  const minutes = slot * SLOT_MINUTES
  return [Math.floor(minutes / 60), minutes % 60].map((part) => String(part).padStart(2, '0')).join(':')
}

/** Neighbouring slots of nearly one size become one window of the largest, so that a person can read the result. */
function runsOf(levels: number[]): Omit<Window, 'days'>[] {
  const runs: { from: number; to: number; least: number; most: number }[] = []
  for (const [slot, level] of levels.entries()) {
    const last = runs.at(-1)
    const [least, most] = [Math.min(last?.least ?? 0, level), Math.max(last?.most ?? 0, level)]
    const alike = least === most || (least > 0 && most <= least * 1.2 + 1)
    if (last && alike) Object.assign(last, { to: slot + 1, least, most })
    else runs.push({ from: slot, to: slot + 1, least: level, most: level })
  }
  return runs.map(({ from, to, most }) => ({ start: timeOfSlot(from), end: timeOfSlot(to), replicas: most }))
}

export function scheduleOf(week: Slot[][]): { replicas: number; windows: Window[] } {
  const replicas = Math.min(...week.flat().map((slot) => slot.replicas))
  const windows = new Map<string, Window>()
  for (const [index, day] of DAYS.entries()) {
    const levels = week[index]?.map((slot) => (slot.replicas > replicas ? slot.replicas : 0)) ?? []
    for (const run of runsOf(levels).filter((each) => each.replicas > 0)) {
      const key = JSON.stringify(run)
      windows.set(key, { days: [...(windows.get(key)?.days ?? []), day], ...run })
    }
  }
  return { replicas, windows: [...windows.values()].sort((a, b) => a.start.localeCompare(b.start)) }
}
