// A simulated office, and a simulated autoscaler to judge a buffer by. Nothing here is a measurement of real people.

export const MINUTE = 60_000
export const DAY = 1440 * MINUTE
export const TIME_ZONE = 'Europe/Berlin'

export interface Session {
  user: number
  start: number
  end: number
}

function seeded(seed: number) {
  let state = seed
  const uniform = () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0
    return (state + 0.5) / 2 ** 32
  }
  const normal = (mean: number, deviation: number) =>
    mean + deviation * Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform())
  return { uniform, normal }
}

function localMidnight(utcMidnight: number): number {
  const noon = new Date(utcMidnight + DAY / 2)
  const hour = Number(noon.toLocaleString('en-GB', { timeZone: TIME_ZONE, hour: 'numeric' }))
  return utcMidnight - (hour - 12) * 60 * MINUTE
}

/** One person's day, as pairs of hours. */
function hoursOf({ uniform, normal }: ReturnType<typeof seeded>, attendance: number, shift: number): number[][] {
  if (uniform() >= attendance) {
    const start = uniform() * 22
    return uniform() < 0.06 ? [[start, start + 0.5 + uniform() * 1.5]] : []
  }
  const arrives = normal(8.75 + shift, 0.75)
  const leaves = arrives + normal(8.5, 1)
  if (uniform() < 0.5) return [[arrives, leaves]]
  const lunch = normal(12.5, 0.3)
  const back = lunch + 0.25 + uniform() * 0.75
  return [
    [arrives, lunch],
    [back, leaves],
  ].filter(([start, end]) => end > start)
}

/**
 * On a weekday about 80% come, around 08:45, and half of them stop for lunch. A few others work at any hour of any day.
 * Attendance and the hour vary from day to day, and one weekday in 25 is a holiday.
 */
export function officeSessions(seed: number, users: number, firstDay: number, days: number): Session[] {
  const random = seeded(seed)
  const sessions: Session[] = []
  for (let date = firstDay; date < firstDay + days * DAY; date += DAY) {
    const works = new Date(date).getUTCDay() % 6 !== 0 && random.uniform() > 0.04
    const [attendance, shift] = [works ? random.normal(0.8, 0.05) : 0, random.normal(0, 0.15)]
    const midnight = localMidnight(date)
    for (let user = 0; user < users; user++) {
      for (const hours of hoursOf(random, attendance, shift)) {
        const [start, end] = hours.map((hour) => Math.round(midnight + hour * 60 * MINUTE))
        sessions.push({ user, start, end })
      }
    }
  }
  return sessions
}

const WORKSPACES_PER_NODE = 8
export const NODE_START_MINUTES = 5
const SCALE_DOWN_MINUTES = 10

/**
 * Each minute the autoscaler orders nodes for all workspaces and placeholders, and drops those unneeded for ten minutes.
 * A start waits if every place on the ready nodes is taken by a workspace. Packing is perfect.
 */
export function autoscale(sessions: Session[], from: number, to: number, placeholdersAt: (time: number) => number) {
  const events = sessions
    .flatMap(({ start, end }) => [
      [start, 1],
      [end, -1],
    ])
    .sort(([a], [b]) => b - a)
  const result = { starts: 0, waited: 0, nodeHours: 0 }
  const paidFor: number[] = []
  const needed: number[] = []
  let running = 0
  // The hour before is not counted. It brings the cluster to its size.
  for (let time = from - 60 * MINUTE; time < to; time += MINUTE) {
    const counted = Number(time >= from)
    needed.push(Math.ceil((running + placeholdersAt(time)) / WORKSPACES_PER_NODE))
    paidFor.push(Math.max(...needed.slice(-SCALE_DOWN_MINUTES)))
    const ready = Math.min(...paidFor.slice(-NODE_START_MINUTES - 1))
    result.nodeHours += (counted * (paidFor.at(-1) as number)) / 60
    while ((events.at(-1)?.[0] ?? to) < time + MINUTE) {
      const [, change] = events.pop() as number[]
      running += change
      if (change < 0) continue
      result.starts += counted
      if (running > ready * WORKSPACES_PER_NODE) result.waited += counted
    }
  }
  return result
}
