import { DAYS } from '../../hooks/headroom/index.ts'
import { SLOTS, type Slot, timeOfSlot } from './forecast.ts'

const BARS = ' ▁▂▃▄▅▆▇█'
const SLOTS_PER_TICK = 8

/** A line for each weekday, all on one scale. A dot marks a time with no history. */
export function drawWeek(title: string, week: Slot[][], pick: (slot: Slot) => number | undefined): string {
  const peakOf = (slots: Slot[]) => Math.max(...slots.map((slot) => pick(slot) ?? 0))
  const scale = (BARS.length - 1) / (peakOf(week.flat()) || 1)
  const bar = (value: number | undefined) => (value === undefined ? '·' : BARS[Math.ceil(value * scale - 1e-9)])
  const ticks = Array.from({ length: SLOTS / SLOTS_PER_TICK }, (_, tick) =>
    timeOfSlot(tick * SLOTS_PER_TICK).padEnd(SLOTS_PER_TICK),
  )
  const lines = week.map(
    (slots, day) => `${DAYS[day]} ${slots.map(pick).map(bar).join('')} ${Math.round(peakOf(slots))}`,
  )
  return [title, `    ${ticks.join('')} peak`, ...lines].join('\n')
}
