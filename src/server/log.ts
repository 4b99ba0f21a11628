import { type DestinationStream, type Logger, pino } from 'pino'

export type { Logger }

export function createLogger(level: string, destination?: DestinationStream): Logger {
  const formatters = { level: (label: string) => ({ level: label }) }
  return pino({ level, base: null, formatters, timestamp: pino.stdTimeFunctions.isoTime }, destination)
}

/** An error's class and stack frames. Its message is left out, because it can quote the request. */
export function withoutMessage(thrown: unknown): { type: string; frames: string[] } {
  if (!(thrown instanceof Error)) return { type: typeof thrown, frames: [] }
  const lines = (thrown.stack ?? '').split('\n').slice(thrown.message.split('\n').length)
  const frames = lines.filter((line) => line.startsWith('    at ')).map((line) => line.trim())
  return { type: thrown.constructor.name, frames }
}
