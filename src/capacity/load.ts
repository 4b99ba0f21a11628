import { MINUTE } from '../../hooks/headroom/index.ts'

/** How many workspaces were running at one moment. */
export interface Sample {
  time: number
  running: number
}

/** One moment of history, and how much more room was needed before a node ordered then could have been ready. */
export interface Observation extends Sample {
  rise: number
}

const LONGEST_STEP_MINUTES = 5

/** At most five minutes, and a whole number of them make up a node's start. */
export function stepFor(nodeStartMinutes: number): number {
  return (nodeStartMinutes / Math.ceil(nodeStartMinutes / LONGEST_STEP_MINUTES)) * MINUTE
}

/** The usual time between samples, which must be in order. */
export function spacingOf(samples: readonly Sample[]): number {
  const gaps = Float64Array.from(samples.slice(1), ({ time }, index) => time - (samples[index] as Sample).time)
  return gaps.sort()[gaps.length >> 1] ?? 0
}

/** Evenly spaced values, interpolated. An outage gives NaN: its end is not a rush. */
function resampled(samples: readonly Sample[], step: number): number[] {
  const longestGap = Math.max(step, 2.5 * spacingOf(samples))
  const values: number[] = []
  let time = samples[0]?.time ?? 0
  for (const [index, after] of samples.entries()) {
    const before = samples[index - 1] ?? after
    const gap = after.time - before.time
    for (; time <= after.time; time += step) {
      const between = before.running + ((after.running - before.running) * (time - before.time)) / gap
      values.push(time === after.time ? after.running : gap > longestGap ? Number.NaN : between)
    }
  }
  return values
}

export function observationsOf(samples: readonly Sample[], nodeStartMinutes: number): Observation[] {
  const step = stepFor(nodeStartMinutes)
  const ahead = Math.round((nodeStartMinutes * MINUTE) / step)
  const values = resampled(samples, step)
  const start = samples[0]?.time ?? 0
  return values.slice(0, -ahead).flatMap((running, index) => {
    const rise = Math.max(...values.slice(index, index + ahead + 1)) - running
    return Number.isNaN(rise) ? [] : { time: start + index * step, running, rise }
  })
}
