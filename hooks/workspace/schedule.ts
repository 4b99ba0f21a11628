import { Cron } from 'croner'
import { OneOf, Stall, type Static, Type } from 'leasehold/sdk'

const DAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'] as const
type Day = (typeof DAYS)[number]

/** A start that was missed by longer, as in an outage, is skipped. */
export const CATCH_UP_MS = 3_600_000
const MOST_REMEMBERED = 4096

export const Days = (description: string, options: object = {}) =>
  Type.Array(OneOf(DAYS), { maxItems: DAYS.length, description, ...options })

const timeOfDay = (description: string) =>
  Type.String({ pattern: '^([01]?[0-9]|2[0-3]):[0-5][0-9]$', expected: 'a quoted time, such as "08:30"', description })

export const Schedule = Type.Object(
  {
    timeZone: Type.String({ minLength: 1, maxLength: 64, description: 'An IANA name, such as `Europe/Berlin`.' }),
    start: Type.Optional(timeOfDay('When it starts, as "08:30".')),
    days: Days('The days on which it starts, as far as the class allows.', { default: DAYS.slice(0, 5) }),
    stop: Type.Optional(timeOfDay('From this time on, every day, it stops as soon as it is quiet.')),
  },
  { description: 'When it starts and stops by itself. A new stop time applies from the next start.' },
)
export type Schedule = Static<typeof Schedule>

/** Throws a Stall for a schedule that cannot work. Returns what the class takes from it, as warnings. */
export function checkSchedule({ timeZone, start, days }: Schedule, allowed: readonly Day[] = DAYS): string[] {
  try {
    new Intl.DateTimeFormat('en', { timeZone })
  } catch {
    const detail = `"${timeZone}" is not an IANA time zone, such as Europe/Berlin`
    throw new Stall('InvalidTimeZone', detail, ['spec', 'schedule', 'timeZone'])
  }
  const refused = start ? days.filter((day) => !allowed.includes(day)) : []
  return refused.length > 0 ? [`the class allows no scheduled start on ${refused.join(', ')}`] : []
}

/** Time zone arithmetic costs more than all the rest of a sync, and many workspaces share a schedule. */
const remembered = new Map<string, { after: number; next: number }>()

function nextTime(time: string, days: string, timezone: string, after: number): number {
  const [hour, minute] = time.split(':').map(Number)
  const pattern = `${minute} ${hour} * * ${days}`
  const key = `${pattern} ${timezone}`
  const known = remembered.get(key)
  if (known && known.after <= after && after < known.next) return known.next
  const next = (new Cron(pattern, { timezone }).nextRun(new Date(after)) as Date).getTime()
  if (remembered.size >= MOST_REMEMBERED) remembered.clear()
  remembered.set(key, { after, next })
  return next
}

/** Times are in milliseconds. */
export function stopAfter(schedule: Schedule | undefined, after: number): number | undefined {
  return schedule?.stop ? nextTime(schedule.stop, '*', schedule.timeZone, after) : undefined
}

/** The start that a workspace stopped at `stoppedAt` waits for. It is due once it is no later than `now`. */
export function nextStart(schedule: Schedule, allowed: readonly Day[] | undefined, stoppedAt: number, now: number) {
  const { start, timeZone } = schedule
  const days = schedule.days.filter((day) => allowed?.includes(day) ?? true).join(',')
  if (!start || !days) return undefined
  const next = nextTime(start, days, timeZone, Math.max(stoppedAt, now - CATCH_UP_MS))
  const over = next <= now && (stopAfter(schedule, next) ?? Number.POSITIVE_INFINITY) <= now
  return over ? nextTime(start, days, timeZone, now) : next
}
