import { webhookFrom } from '../pruner/messenger.ts'
import { type Line, prune } from '../pruner/prune.ts'
import { type ClusterOptions, connect } from './cluster-options.ts'
import { printable } from './table.ts'
import { dryRunNote, say, warn } from './workspace-output.ts'

interface PruneFlags extends ClusterOptions {
  limit: number
  trashLimit: number
  maxGapHours: number
}

function format({ outcome, kind, namespace, name, detail }: Line): string {
  return printable(
    `${outcome.padEnd(9)} ${kind === 'Workspace' ? 'workspace' : 'claim'} ${namespace}/${name}: ${detail}`,
  )
}

export async function runPrune(flags: PruneFlags): Promise<void> {
  const webhook = webhookFrom(process.env)
  const { client } = await connect(flags)
  const counts = new Map<Line['outcome'], number>()
  await prune(client, {
    now: new Date(),
    limits: { workspaces: flags.limit, claims: flags.trashLimit },
    maxGapMs: flags.maxGapHours * 3_600_000,
    webhook,
    warn,
    report(line) {
      counts.set(line.outcome, (counts.get(line.outcome) ?? 0) + 1)
      console.log(flags.output ? JSON.stringify(line) : format(line) + dryRunNote(flags))
    },
  })
  const summary = [...counts].map(([outcome, count]) => `${count} ${outcome}`).join(', ')
  say(`${summary || 'Nothing to prune'}${dryRunNote(flags)}`)
  if (counts.has('limited')) say('More is due than the limits allow. Check the clock and the classes, then raise them.')
  if (counts.has('limited') || counts.has('failed')) process.exitCode = 1
}
