import { type Document, parseDocument, visit } from 'yaml'
import { DAY, Headroom, MINUTE, WallClock } from '../../hooks/headroom/index.ts'
import { drawWeek } from '../capacity/chart.ts'
import { parseCsv } from '../capacity/csv.ts'
import { type DateOrder, instantsOf } from '../capacity/csv-values.ts'
import { scheduleOf, weekOf } from '../capacity/forecast.ts'
import { observationsOf, type Sample, spacingOf, stepFor } from '../capacity/load.ts'
import { readPrometheus } from '../capacity/prometheus.ts'
import { readText, toYaml } from '../files/index.ts'
import { DNS_LABEL_PATTERN, typeOf } from '../sdk/index.ts'

export interface ForecastFlags {
  prometheus?: string
  query: string
  authorizationFile?: string
  csv?: string
  column?: string
  dateOrder?: DateOrder
  weeks: number
  until?: string
  timeZone?: string
  nodeStartMinutes: number
  cover: number
  class: string
  size?: string
  name?: string
}

const WEEK = 7 * DAY
const COARSEST = 60 * MINUTE

function endOf({ until, dateOrder }: ForecastFlags, clock: WallClock): number | undefined {
  try {
    return until === undefined ? undefined : instantsOf(until, clock, dateOrder)[0]
  } catch (error) {
    throw new Error(`--until "${until}" ${(error as Error).message}`)
  }
}

async function authorizationIn(path: string): Promise<string> {
  const { file, text } = await readText(path)
  // An error from fetch would quote the secret.
  if (!/^[ -~]+$/.test(text.trim())) throw new Error(`${file}: expected one line, such as "Bearer TOKEN"`)
  return text.trim().includes(' ') ? text.trim() : `Bearer ${text.trim()}`
}

async function historyOf(flags: ForecastFlags, clock: WallClock): Promise<Sample[]> {
  const { prometheus: url, query, csv, column, dateOrder } = flags
  const [until, length] = [endOf(flags, clock), flags.weeks * WEEK]
  if (url) {
    const authorization = flags.authorizationFile && (await authorizationIn(flags.authorizationFile))
    const end = until ?? Date.now()
    return readPrometheus({ url, query, authorization }, end - length, end, stepFor(flags.nodeStartMinutes))
  }
  if (!csv) throw new Error('say where past load is: --prometheus URL or --csv FILE')
  const { file, text } = await readText(csv)
  const samples = parseCsv(text, file, { clock, column, dateOrder })
  const end = until ?? samples.at(-1)?.time ?? 0
  return samples.filter(({ time }) => time >= end - length && time <= end)
}

/** Throws unless a weekly pattern can be found, and returns a line that says what was read. */
function checked(samples: Sample[], { nodeStartMinutes }: ForecastFlags, clock: WallClock): string {
  if (!samples.some(({ running }) => running > 0)) {
    throw new Error('found no running workspace in that time; check --until, and --query or --column')
  }
  const [first, last, spacing] = [samples[0]?.time ?? 0, samples.at(-1)?.time ?? 0, spacingOf(samples)]
  const [from, to] = [first, last].map((time) => new Date(clock.readingAt(time)).toISOString().slice(0, 10))
  const apart = `${Math.round(spacing / 6000) / 10} minutes apart`
  if (spacing > COARSEST) throw new Error(`the samples are ${apart}, and must be at most 60`)
  if (last - first < WEEK - 2 * COARSEST)
    throw new Error(`the history runs from ${from} to ${to}; it takes a whole week`)
  if (spacing > nodeStartMinutes * MINUTE) {
    console.error(`warning: the samples are ${apart}, so quicker bursts are not seen and the buffer may be too small`)
  }
  return `${samples.length} samples from ${from} to ${to}`
}

/** One line for each window. */
function compactYaml(value: object): string {
  const document: Document = parseDocument(toYaml(value))
  visit(document, {
    Map(key, map) {
      map.flow = typeof key === 'number'
    },
  })
  return document.toString({ lineWidth: 0, flowCollectionPadding: false })
}

export async function printForecast(flags: ForecastFlags): Promise<void> {
  const { timeZone = Intl.DateTimeFormat().resolvedOptions().timeZone, size, nodeStartMinutes } = flags
  const { name = [flags.class.replaceAll('.', '-'), ...(size ? [size] : [])].join('-') } = flags
  if (name.length > 63 || !new RegExp(DNS_LABEL_PATTERN).test(name)) {
    throw new Error(`"${name}" cannot name a Headroom: use at most 63 lower-case letters, digits and inner hyphens`)
  }
  const clock = new WallClock(timeZone)
  const samples = await historyOf(flags, clock)
  const source = checked(samples, flags, clock)
  const week = weekOf(observationsOf(samples, nodeStartMinutes), clock, flags.cover / 100)
  const spec = { class: flags.class, size, timeZone, leadMinutes: nodeStartMinutes, ...scheduleOf(week) }
  const headroom = { ...typeOf(Headroom), metadata: { name }, spec }
  Headroom.read(headroom)
  console.error(`${source}, in ${timeZone}\n`)
  console.error(`${drawWeek('Running workspaces, on average', week, ({ running }) => running)}\n`)
  console.error(`${drawWeek('Placeholders needed', week, ({ replicas }) => replicas)}\n`)
  if (week.flat().some(({ running }) => running === undefined)) {
    console.error('warning: the times with a dot have no history, and get no placeholders')
  }
  process.stdout.write(compactYaml(headroom))
}
