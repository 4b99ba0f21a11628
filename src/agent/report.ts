import { existsSync, rmSync, writeFileSync } from 'node:fs'
import { type AgentReport, type Problem, REPORT_BYTES, RUN_ROOT } from '../../hooks/workspace/layout.ts'
import type { Use } from './activity.ts'
import { readText, replaceText } from './files.ts'

const SENT = `${RUN_ROOT}/report.json`
const RESTING = `${RUN_ROOT}/resting.json`
const TERMINATION_LOG = '/dev/termination-log'

export type RestReport = Omit<AgentReport, 'problems'>

/** What the agent knew when it sent a report of rest. Times are in milliseconds. */
export interface Resting {
  /** The last one. */
  use: Use
  /** When it said that the workspace is idle. Until then, it has only announced that. */
  reportedAt?: number
}

/** As much as fits. The oldest lines of output go first, then the last problems. */
export function reportText(problems: Problem[], mostBytes = REPORT_BYTES, rest: RestReport = {}): string {
  const report: AgentReport = { problems: problems.map((problem) => ({ ...problem })), ...rest }
  while (report.problems.length > 0 && Buffer.byteLength(JSON.stringify(report)) > mostBytes) {
    const [longest] = report.problems.toSorted((a, b) => (b.output?.length ?? 0) - (a.output?.length ?? 0))
    if (longest?.output) longest.output = longest.output.replace(/^[^\n]{0,120}\n?/, '')
    else report.problems.pop()
  }
  return JSON.stringify(report)
}

/**
 * The agent has no API token, so it reaches status by exiting with a message. The kubelet starts it again, and the
 * editor and SSH sessions, which live in the main container, notice nothing.
 */
async function send(text: string): Promise<void> {
  writeFileSync(TERMINATION_LOG, text)
  await new Promise((resolve) => process.stderr.write('', resolve))
  process.exit(0)
}

const sentProblems = (): Problem[] => JSON.parse(readText(SENT) ?? '[]')

export async function reportIfNews(problems: Problem[], mostBytes?: number): Promise<void> {
  const sent = sentProblems()
  if (problems.every(({ message }) => sent.some((earlier) => earlier.message === message))) return
  replaceText(SENT, JSON.stringify(problems))
  rmSync(RESTING, { force: true })
  await send(reportText(problems, mostBytes))
}

/** Undefined unless the report that stands is one of rest. */
export function restingAsReported(): Resting | undefined {
  return JSON.parse(readText(RESTING) ?? 'null') ?? undefined
}

export function hasReported(): boolean {
  return existsSync(SENT)
}

export async function reportRest(report: RestReport, resting: Resting | undefined, mostBytes?: number): Promise<void> {
  if (resting) replaceText(RESTING, JSON.stringify(resting))
  else rmSync(RESTING, { force: true })
  const problems = sentProblems()
  replaceText(SENT, JSON.stringify(problems))
  await send(reportText(problems, mostBytes, report))
}
