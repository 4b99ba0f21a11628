import Papa from 'papaparse'
import type { WallClock } from '../../hooks/headroom/index.ts'
import { FileError } from '../files/index.ts'
import { countReader, type DateOrder, evidentOrder, instantsOf, isBlank, looksLikeTime } from './csv-values.ts'
import type { Sample } from './load.ts'

export interface CsvOptions {
  /** For times that name no zone. */
  clock: WallClock
  column?: string
  dateOrder?: DateOrder
}

interface Row {
  line: number
  cells: string[]
}

const DELIMITERS = ['\t', ';', '|', ',']
const isTimed = ({ cells }: Row) => cells.length > 1 && cells.some(looksLikeTime)

function parse(text: string, delimiter: string, preview = 0): Row[] {
  const { data } = Papa.parse<string[]>(text, { delimiter, preview, newline: '\n' })
  return data.map((cells, index) => ({ line: index + 1, cells: cells.map((cell) => cell.trim()) }))
}

/** The library's own guess is misled by a title above the header, and by decimal commas. */
function rowsOf(text: string): Row[] {
  const delimiter = DELIMITERS.find((candidate) => parse(text, candidate, 50).some(isTimed)) ?? ','
  return parse(text, delimiter).filter(({ cells }) => cells.some(Boolean) && !cells[0]?.startsWith('#'))
}

function valueColumn(file: string, header: string[], rows: Row[], timeColumn: number, wanted?: string): number {
  const columns = [...(rows[0]?.cells.keys() ?? [])].filter((index) => index !== timeColumn)
  const numeric = columns.filter((index) =>
    rows.some(({ cells }) => /^\+?\d[\d.,\s'’]*(e[-+]?\d+)?$/i.test(cells[index] ?? '')),
  )
  const nameOf = (index: number) => header[index] || String(index + 1)
  const found = numeric.filter((index) => !wanted || nameOf(index).toLowerCase() === wanted.toLowerCase())
  if (found.length === 1) return found[0] as number
  if (numeric.length === 0) throw new FileError(file, 'has no column of numbers beside its times')
  throw new FileError(file, `say which column counts running workspaces: --column ${numeric.map(nameOf).join(' or ')}`)
}

/** Reads a column of times and one of running workspaces, with or without a header, in any order. */
export function parseCsv(text: string, file: string, { clock, column, dateOrder }: CsvOptions): Sample[] {
  const all = rowsOf(text)
  const first = all.findIndex(isTimed)
  if (first < 0) throw new FileError(file, 'has no row with a time and a number, such as 2027-01-04T08:30:00Z,120')
  const header = all[first - 1]?.cells ?? []
  const rows = all.slice(first).filter(({ cells }) => cells.join() !== header.join())
  const timeColumn = rows[0]?.cells.findIndex(looksLikeTime) ?? 0
  // Below the last time there may be a total or a note.
  rows.length = rows.findLastIndex(({ cells }) => looksLikeTime(cells[timeColumn] ?? '')) + 1
  const countColumn = valueColumn(file, header, rows, timeColumn, column)
  const cellsOf = (index: number) => rows.map(({ cells }) => cells[index] ?? '')
  const order = dateOrder ?? evidentOrder(cellsOf(timeColumn))
  const countOf = countReader(cellsOf(countColumn))
  const read = <T>({ line, cells }: Row, index: number, reader: (cell: string) => T): T => {
    try {
      return reader(cells[index] ?? '')
    } catch (error) {
      const detail = `${JSON.stringify(cells[index]?.slice(0, 60) ?? '')} ${(error as Error).message}`
      throw new FileError(file, detail, { line, column: index + 1 })
    }
  }
  const counts = new Map<number, number>()
  const width = Math.max(header.length, rows[0]?.cells.length ?? 0)
  for (const row of rows.filter(({ cells }) => !isBlank(cells[countColumn] ?? ''))) {
    const at = { line: row.line, column: 1 }
    if (row.cells.slice(width).some(Boolean)) throw new FileError(file, `has more than ${width} cells`, at)
    const instants = read(row, timeColumn, (cell) => instantsOf(cell, clock, order))
    const running = read(row, countColumn, countOf)
    const time = instants.find((instant) => !counts.has(instant))
    if (time !== undefined) counts.set(time, running)
    else if (instants.length === 0) throw new FileError(file, 'the clocks skipped this time; check --time-zone', at)
    else if (!instants.some((instant) => counts.get(instant) === running)) {
      throw new FileError(file, `a second count for ${row.cells[timeColumn]}; give one total for each time of day`, at)
    }
  }
  return [...counts].map(([time, running]) => ({ time, running })).sort((a, b) => a.time - b.time)
}
