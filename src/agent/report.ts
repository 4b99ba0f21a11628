import { rmSync, writeFileSync } from 'node:fs'
import { type AgentReport, type Problem, REPORT_BYTES, RUN_ROOT } from '../../hooks/workspace/layout.ts'
import { readText, replaceText } from './files.ts'

const SENT = `${RUN_ROOT}/report.json`
const IDLE_REPORTED = `${RUN_ROOT}/idle-reported`
const TERMINATION_LOG = '/dev/termination-log'

/** As much as fits. The oldest lines of output go first, then the last problems. */
export function reportText(problems: Problem[], mostBytes = REPORT_BYTES, idle?: boolean): string {
  const report: AgentReport = { problems: problems.map((problem) => ({ ...problem })), idle }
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
  rmSync(IDLE_REPORTED, { force: true })
  await send(reportText(problems, mostBytes))
}

/** When the report that stands said that the workspace is idle. */
export function idleReportedAt(): number | undefined {
  return Number(readText(IDLE_REPORTED)) || undefined
}

export async function reportIdle(idle: boolean, why: string, mostBytes?: number): Promise<void> {
  console.error(why)
  if (idle) replaceText(IDLE_REPORTED, String(Date.now()))
  else rmSync(IDLE_REPORTED, { force: true })
  await send(reportText(sentProblems(), mostBytes, idle))
}
