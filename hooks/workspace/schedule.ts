import { Cron } from 'croner'
import { celRules, OneOf, Stall, type Static, Type } from 'leasehold/sdk'

const DAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'] as const
type Day = (typeof DAYS)[number]

/** A start that was missed by longer, as in an outage, is skipped. */
export const CATCH_UP_MS = 3_600_000
const MOST_REMEMBERED = 16_384

const Days = (description: string, options: object = {}) =>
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

export const ScheduleLimits = Type.Object(
  {
    timeZone: Type.Optional(
      Type.String({
        minLength: 1,
        maxLength: 64,
        description: 'The IANA zone of the days and times here, whatever zone a workspace names.',
        ...celRules({ rule: 'timestamp(0).getHours(self) >= 0', message: 'must be an IANA time zone' }),
      }),
    ),
    startDays: Type.Optional(Days('The days on which schedules may start workspaces. Default: all.')),
    earliestStart: Type.Optional(timeOfDay('No scheduled start comes before this time of day.')),
    latestStart: Type.Optional(timeOfDay('No scheduled start comes after this time of day.')),
    stop: Type.Optional(timeOfDay('A daily stop for every workspace of the class, with a schedule or without.')),
    pauseAfterDays: Type.Integer({
      minimum: 1,
      maximum: 3650,
      default: 14,
      description: 'A schedule no longer starts a workspace that nobody has used for this long.',
    }),
  },
  {
    default: {},
    description: "What the workspaces' schedules may do, and must.",
    ...celRules({
      rule: 'has(self.timeZone) || !(has(self.earliestStart) || has(self.latestStart) || has(self.stop) || has(self.startDays) && size(self.startDays) > 0)',
      message: 'days and times need a timeZone',
    }),
  },
)
export type ScheduleLimits = Static<typeof ScheduleLimits>

const clocks = new Map<string, Intl.DateTimeFormat>()

function clockOf(timeZone: string): Intl.DateTimeFormat {
  let clock = clocks.get(timeZone)
  if (!clock) {
    const shown = { weekday: 'short', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const
    clock = new Intl.DateTimeFormat('en', { timeZone, ...shown })
    // Only classes' zones are kept, and those are few.
    clocks.set(timeZone, clock)
  }
  return clock
}

function checkZone(timeZone: string | undefined, whose: string, at: string[]): void {
  try {
    if (timeZone) new Intl.DateTimeFormat('en', { timeZone })
  } catch {
    throw new Stall('InvalidTimeZone', `${whose}"${timeZone}" is not an IANA time zone, such as Europe/Berlin`, at)
  }
}

/** Throws a Stall for a schedule that cannot work. */
export function checkSchedule(schedule: Schedule | undefined, limits: ScheduleLimits): void {
  checkZone(schedule?.timeZone, '', ['spec', 'schedule', 'timeZone'])
  checkZone(limits.timeZone, "the class's ", ['spec', 'class'])
}

const minutesOf = (time: string) => time.split(':').reduce((sum, part) => sum * 60 + Number(part), 0)

/** The limits judge the moment itself, so that no choice of zone gets round them. */
function allows({ timeZone = 'UTC', startDays, earliestStart, latestStart }: ScheduleLimits, start: number): boolean {
  if (!startDays && !earliestStart && !latestStart) return true
  const parts = Object.fromEntries(
    clockOf(timeZone)
      .formatToParts(start)
      .map(({ type, value }) => [type, value]),
  )
  if (startDays && !startDays.includes(parts.weekday as Day)) return false
  const time = minutesOf(`${parts.hour}:${parts.minute}`)
  const [from, to] = [minutesOf(earliestStart ?? '0:00'), minutesOf(latestStart ?? '23:59')]
  return from <= to ? from <= time && time <= to : from <= time || time <= to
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

/** The next stop: the workspace's own or its class's. Times are in milliseconds. */
export function stopAfter(schedule: Schedule | undefined, limits: ScheduleLimits, after: number): number | undefined {
  const stops = [schedule, limits].flatMap((it) =>
    it?.stop ? nextTime(it.stop, '*', it.timeZone ?? 'UTC', after) : [],
  )
  return stops.length > 0 ? Math.min(...stops) : undefined
}

/** The next start on each of the schedule's days, whether or not the class allows it. */
function weekOfStarts({ start, days, timeZone }: Schedule, after: number) {
  return start ? days.map((day) => ({ day, at: nextTime(start, day, timeZone, after) })) : []
}

/** The start that a workspace stopped at `stoppedAt` waits for. It is due once it is no later than `now`. */
export function nextStart(schedule: Schedule, limits: ScheduleLimits, stoppedAt: number, now: number) {
  const firstAfter = (time: number) =>
    weekOfStarts(schedule, time)
      .map(({ at }) => at)
      .sort((a, b) => a - b)
      .find((at) => allows(limits, at))
  const next = firstAfter(Math.max(stoppedAt, now - CATCH_UP_MS))
  if (next === undefined || next > now) return next
  return (stopAfter(schedule, limits, next) ?? Number.POSITIVE_INFINITY) <= now ? firstAfter(now) : next
}

/** What the class takes from the coming week's starts. */
export function scheduleWarnings(schedule: Schedule | undefined, limits: ScheduleLimits, now: Date): string[] {
  const refused = schedule ? weekOfStarts(schedule, now.getTime()).filter(({ at }) => !allows(limits, at)) : []
  if (refused.length === 0) return []
  const { startDays, earliestStart = '00:00', latestStart = '23:59', timeZone = 'UTC' } = limits
  if (startDays?.length === 0) return ['the class allows no scheduled starts']
  const allowed = `${startDays?.join(', ') ?? 'any day'}, from ${earliestStart} to ${latestStart} in ${timeZone}`
  return [`the start is skipped on ${refused.map(({ day }) => day).join(', ')}: the class allows starts on ${allowed}`]
}
