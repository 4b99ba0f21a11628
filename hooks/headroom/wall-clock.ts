export const MINUTE = 60_000
export const DAY = 1440 * MINUTE

/** 0 for Monday. The first of January 1970 was a Thursday. */
export const weekdayOf = (reading: number) => (Math.floor(reading / DAY) + 3) % 7

/** The clocks of one time zone. A reading is what they show, in milliseconds, as if that were UTC. */
export class WallClock {
  readonly #format: Intl.DateTimeFormat
  /** Asking Intl is slow, and most days have one offset. */
  readonly #midnightOffsets = new Map<number, number>()

  /** Throws a RangeError for an unknown zone. */
  constructor(timeZone: string) {
    try {
      this.#format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' })
    } catch {
      throw new RangeError(`"${timeZone}" is not an IANA time zone, such as Europe/Berlin`)
    }
  }

  readingAt(instant: number): number {
    return instant + this.#offsetAt(instant)
  }

  /** When the clocks show a reading: twice in the hour that is repeated, and never in the one that is skipped. */
  instantsOf(reading: number): number[] {
    const offsets = new Set([this.#offsetAt(reading - DAY), this.#offsetAt(reading + DAY)])
    return [...offsets].map((offset) => reading - offset).filter((instant) => this.readingAt(instant) === reading)
  }

  /** The same for a whole minute, except that a skipped one gives the moment at which the clocks jump over it. */
  reaches(reading: number): number[] {
    const instants = this.instantsOf(reading)
    return instants.length > 0 ? instants : this.reaches(reading + MINUTE)
  }

  #offsetAt(instant: number): number {
    const day = Math.floor(instant / DAY)
    const offset = this.#offsetAtMidnight(day)
    return offset === this.#offsetAtMidnight(day + 1) ? offset : this.#lookUp(instant)
  }

  #offsetAtMidnight(day: number): number {
    const offset = this.#midnightOffsets.get(day) ?? this.#lookUp(day * DAY)
    this.#midnightOffsets.set(day, offset)
    return offset
  }

  #lookUp(instant: number): number {
    const [, sign, hours = 0, minutes = 0] = /GMT([-+])(\d+):(\d+)/.exec(this.#format.format(instant)) ?? []
    return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE
  }
}
