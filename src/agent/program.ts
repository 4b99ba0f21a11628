import { spawn } from 'node:child_process'
import { stripVTControlCharacters } from 'node:util'
import { type Problem, STEP_PREFIX } from '../../hooks/workspace/layout.ts'

const KEPT_CHARACTERS = 4096
const REPORTED_LINES = 10
const REPORTED_CHARACTERS = 500

/** A program ended badly. */
export class Failure extends Error {
  readonly output: string

  constructor(message: string, output = '') {
    super(message)
    this.output = output
  }
}

/** Status is read more widely than the files of a workspace, so it never shows a URL's password. */
export function redacted(text: string): string {
  return text.replace(/(:\/\/)[^/@\s]+@/g, '$1***@')
}

export function lastLines(output: string): string {
  const lines = stripVTControlCharacters(redacted(output.slice(-KEPT_CHARACTERS))).split(/[\r\n]+/)
  return lines.filter(Boolean).slice(-REPORTED_LINES).join('\n').slice(-REPORTED_CHARACTERS)
}

export function announce(step: string): void {
  console.error(STEP_PREFIX + redacted(step))
}

export function problemOf(reason: string, what: string, error: unknown): Problem {
  const message = redacted(`${what}: ${error instanceof Error ? error.message : error}`).slice(0, 300)
  return { reason, message, output: error instanceof Failure ? lastLines(error.output) : undefined }
}

/** Runs a program, with its output in our log. Throws a Failure unless it succeeds. */
export function run(program: string, args: string[], cwd?: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd, stdio: ['ignore', 'pipe', 'pipe'] })
    let output = ''
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text: string) => {
        process.stderr.write(redacted(text))
        output = (output + text).slice(-KEPT_CHARACTERS)
      })
    }
    child.on('error', reject).on('close', (code, signal) => {
      if (output && !output.endsWith('\n')) console.error()
      if (code === 0) resolve()
      else reject(new Failure(signal ? `ended by ${signal}` : `exit code ${code}`, output))
    })
  })
}
