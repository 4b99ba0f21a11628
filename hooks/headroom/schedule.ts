import { Stall } from 'leasehold/sdk'
import { DAYS, type HeadroomSpec } from './schema.ts'
import { DAY, MINUTE, WallClock, weekdayOf } from './wall-clock.ts'

export type Schedule = Pick<HeadroomSpec, 'replicas' | 'timeZone' | 'leadMinutes' | 'windows'>

export interface Demand {
  replicas: number
  next?: { at: Date; replicas: number }
}

interface Span {
  from: number
  to: number
  replicas: number
}

function sinceMidnight(time: string): number {
  const [hours, minutes] = time.split(':')
  return (Number(hours) * 60 + Number(minutes)) * MINUTE
}

function clockOf(timeZone: string): WallClock {
  try {
    return new WallClock(timeZone)
  } catch (error) {
    throw new Stall('InvalidTimeZone', (error as Error).message, ['spec', 'timeZone'])
  }
}

/** The windows that start from yesterday until after `horizon`. The lead is elapsed time, whatever the clocks do. */
function spansOf({ timeZone, leadMinutes, windows }: Schedule, now: number, horizon: number): Span[] {
  const clock = clockOf(timeZone)
  const today = Math.floor(clock.readingAt(now) / DAY) * DAY
  const spans: Span[] = []
  for (let midnight = today - DAY; midnight < horizon + 2 * DAY; midnight += DAY) {
    const day = DAYS[weekdayOf(midnight)]
    for (const window of windows.filter(({ days }) => day && days.includes(day))) {
      const [start, end] = [sinceMidnight(window.start), sinceMidnight(window.end)]
      // In the hour that is repeated, a window runs from the first time its start is shown to the last of its end.
      const from = Math.min(...clock.reaches(midnight + start))
      const to = Math.max(...clock.reaches(midnight + end + (end > start ? 0 : DAY)))
      if (to > from && to > now) spans.push({ from: from - leadMinutes * MINUTE, to, replicas: window.replicas })
    }
  }
  return spans
}

/** How many placeholders are wanted now, and the next change to that. */
export function demandAt(schedule: Schedule, now: Date): Demand {
  const time = now.getTime()
  // Two weeks, because a clock change can skip a window once.
  const horizon = time + 15 * DAY
  const spans = spansOf(schedule, time, horizon).filter(({ replicas }) => replicas > schedule.replicas)
  const wantedAt = (at: number) =>
    spans.reduce((most, { from, to, replicas }) => (from <= at && at < to ? Math.max(most, replicas) : most), 0) ||
    schedule.replicas
  const replicas = wantedAt(time)
  const edges = [...new Set(spans.flatMap(({ from, to }) => [from, to]))].sort((a, b) => a - b)
  const change = edges.find((at) => at > time && at < horizon && wantedAt(at) !== replicas)
  return change ? { replicas, next: { at: new Date(change), replicas: wantedAt(change) } } : { replicas }
}
