import { Refusal } from '../server/refusal.ts'

const WINDOW_MS = 60_000

export const tooMany = (what: string) =>
  new Refusal(429, `Too many ${what}. Try again in a minute.`, { headers: { 'Retry-After': '60' } })

/** Counts by the minute, on this replica. It forgets everyone each minute, so its memory is bounded. */
export function rateLimit(most: number, what: string, now: () => number): (who: string) => void {
  const counts = new Map<string, number>()
  let since = now()
  return (who) => {
    if (now() - since >= WINDOW_MS) {
      counts.clear()
      since = now()
    }
    const count = (counts.get(who) ?? 0) + 1
    counts.set(who, count)
    if (count > most) throw tooMany(what)
  }
}
