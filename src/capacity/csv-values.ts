import { DAY, MINUTE, type WallClock } from '../../hooks/headroom/index.ts'

export type DateOrder = 'dmy' | 'mdy'

const EPOCH = /^(\d{10}(?:\.\d+)?)$|^(\d{13})$/
/** A spreadsheet's days since the end of 1899. */
const SERIAL = /^[4-6]\d{4}(?:[.,]\d+)?$/
const SERIAL_OF_1970 = 25_569
const DATE_TIME =
  /^(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})(?:[T,\s]+(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*([ap]m)?\s*(z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?$/i

const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ')
const NAMED_MONTH = /^(?:(\d{1,2})[- ]([a-z]{3})[a-z]*|([a-z]{3})[a-z]* (\d{1,2}),?)[- ](\d{4})/i

/** `13 Jan 2027` and `January 13, 2027` become `2027-1-13`. */
function withMonthNumber(text: string): string {
  return text.replace(NAMED_MONTH, (_, day, month, monthFirst, daySecond, year) =>
    [year, MONTHS.indexOf((month ?? monthFirst).toLowerCase()) + 1, day ?? daySecond].join('-'),
  )
}

export const looksLikeTime = (text: string) =>
  EPOCH.test(text) || SERIAL.test(text) || DATE_TIME.test(withMonthNumber(text))

/** A week of dates that all read both ways is ambiguous. One day above 12 settles it. */
export function evidentOrder(texts: readonly string[]): DateOrder | undefined {
  for (const text of texts) {
    const [, first = '', second = ''] = DATE_TIME.exec(text) ?? []
    if (first.length <= 2 && Number(first) > 12) return 'dmy'
    if (first.length <= 2 && Number(second) > 12) return 'mdy'
  }
  return undefined
}

function midnightOf([first = '', second = '', third = '']: string[], order: DateOrder | undefined): number {
  if (first.length < 4 && !order) throw new RangeError('may have the day or the month first; give --date-order')
  const byOrder = order === 'dmy' ? [third, second, first] : [third, first, second]
  const [year = 0, month = 0, day = 0] = (first.length === 4 ? [first, second, third] : byOrder).map(Number)
  const date = new Date(Date.UTC(year < 100 ? 2000 + year : year, month - 1, day))
  if (date.getUTCMonth() !== month - 1 || date.getTime() < 0) throw new RangeError('is not a date')
  return date.getTime()
}

function offsetOf(zone: string): number {
  const [, sign, hours = 0, minutes = 0] = /([-+])(\d\d):?(\d\d)?/.exec(zone) ?? []
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE
}

/** The moments that a time can mean: two in the hour that clocks repeat. Throws a RangeError if it is not a time. */
export function instantsOf(text: string, clock: WallClock, order: DateOrder | undefined): number[] {
  const epoch = EPOCH.exec(text)
  if (epoch) return [Math.round(Number(text) * (epoch[1] ? 1000 : 1))]
  if (SERIAL.test(text)) {
    return clock.instantsOf(Math.round(((Number(text.replace(',', '.')) - SERIAL_OF_1970) * DAY) / 1000) * 1000)
  }
  const match = DATE_TIME.exec(withMonthNumber(text))
  const [hours = 0, minutes = 0, seconds = 0, half, zone] = match?.slice(4) ?? []
  if (!match || Number(hours) > (half ? 12 : 24) || Number(minutes) > 59) {
    throw new RangeError('is not a time, such as 2027-01-04T08:30:00Z or 2027-01-04 08:30')
  }
  const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours)
  const reading = midnightOf(match.slice(1, 4), order) + (hour * 60 + Number(minutes)) * MINUTE + Number(seconds) * 1000
  return zone ? [reading - offsetOf(zone)] : clock.instantsOf(reading)
}

const BLANK = /^(|-|n\/?a|#n\/a|nan|null|none|undefined)$/i
const GROUPED = /^[1-9]\d{0,2}[.,]\d{3}$/

export const isBlank = (text: string) => BLANK.test(text)

/**
 * Reads a column of counts. 1.234 or 1,234 can be a thousand or a fraction: it is a fraction if another value uses the
 * same mark where it could not group thousands, and a thousand if the others are whole and reach the hundreds.
 */
export function countReader(column: readonly string[]): (text: string) => number {
  const plain = column.filter((text) => !GROUPED.test(text))
  const decimalMark = plain.map((text) => /([.,])\d+(e.*)?$/i.exec(text)?.[1]).find(Boolean)
  const nearsThousand = plain.some((text) => /^[5-9]\d\d$/.test(text))
  return (text) => {
    if (GROUPED.test(text) && !decimalMark && !nearsThousand) {
      throw new RangeError('may be thousands or a fraction; write it without a separator')
    }
    const digits = text.replace(decimalMark === ',' ? /[.\s'’]/g : decimalMark ? /[,\s'’]/g : /[.,\s'’]/g, '')
    const count = Number(digits.replace(',', '.'))
    if (/^\+?[\d.,]+(e[-+]?\d+)?$/i.test(digits) && Number.isFinite(count)) return count
    throw new RangeError('is not a number of workspaces')
  }
}
