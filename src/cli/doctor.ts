import { hooks } from '../../hooks/index.ts'
import { diagnose } from '../client/operations/doctor/index.ts'
import { type ClusterOptions, connect } from './cluster-options.ts'
import { counted, printData, say } from './tenant-output.ts'

const MARKS = { ok: 'ok', warning: 'WARNING', fault: 'FAULT' }

export async function doctorCommand(options: ClusterOptions & { patience: number }): Promise<void> {
  const { client } = await connect(options)
  const findings = await diagnose(client, hooks, options.patience)
  const count = (level: string) => findings.filter((finding) => finding.level === level).length
  if (count('fault') > 0) process.exitCode = 1
  if (options.output) return printData(findings, options.output)
  for (const { level, check, message, fix } of findings) {
    say(`${MARKS[level].padEnd(8)} ${check.padEnd(15)} ${message.replace(/\s+/g, ' ')}`)
    if (fix) say(`${'fix:'.padStart(24)} ${fix}`)
  }
  say(`\n${counted(count('fault'), 'fault')}, ${counted(count('warning'), 'warning')}.`)
}
