import { writeFileSync } from 'node:fs'
import { type AgentReport, type Problem, REPORT_BYTES, RUN_ROOT } from '../../hooks/workspace/layout.ts'
import { readText, replaceText } from './files.ts'

const SENT = `${RUN_ROOT}/report.json`
const TERMINATION_LOG = '/dev/termination-log'

/** As much as fits. The oldest lines of output go first, then the last problems. */
export function reportText(problems: Problem[], mostBytes = REPORT_BYTES): string {
  const report: AgentReport = { problems: problems.map((problem) => ({ ...problem })) }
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
export async function reportIfNews(problems: Problem[], mostBytes?: number): Promise<void> {
  const sent: Problem[] = JSON.parse(readText(SENT) ?? '[]')
  if (problems.every(({ message }) => sent.some((earlier) => earlier.message === message))) return
  replaceText(SENT, JSON.stringify(problems))
  writeFileSync(TERMINATION_LOG, reportText(problems, mostBytes))
  await new Promise((resolve) => process.stderr.write('', resolve))
  process.exit(0)
}
