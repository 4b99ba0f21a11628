import type { Problem, Workspace } from '../../hooks/workspace/index.ts'
import type { ClusterOptions } from './cluster-options.ts'
import { formatAge, printable } from './table.ts'

// Standard output is for results. Steps and warnings go to standard error.

export function say(text: string): void {
  console.error(printable(text))
}

export function warn(text: string): void {
  say(`Warning: ${text}`)
}

export function formatProblem({ message, output }: Problem): string {
  const lines = output?.trimEnd().split('\n') ?? []
  return [message, ...lines.map((line) => `  | ${line}`)].join('\n')
}

/** The next stop and start, such as `stops in 5h (schedule)`. */
export function comingUp({ status }: Workspace, now: Date): string[] {
  const { nextStop, nextStart } = status ?? {}
  const left = (time: string) => formatAge(now.toISOString(), new Date(time))
  const notes = nextStart ? [`starts in ${left(nextStart)}`] : []
  if (nextStop?.reason === 'MaxRunTime') notes.push(`stops in ${left(nextStop.at)} (maximum run time)`)
  else if (nextStop) {
    const why = nextStop.reason === 'Idle' ? 'unless it is used' : '(schedule)'
    const overdue = nextStop.reason === 'Idle' ? 'now' : 'once it is quiet'
    notes.push(`stops ${new Date(nextStop.at) > now ? `in ${left(nextStop.at)}` : overdue} ${why}`)
  }
  return notes
}

export function dryRunNote({ dryRun }: ClusterOptions): string {
  return dryRun ? ` (${dryRun === 'server' ? 'server ' : ''}dry run)` : ''
}

/** Prints workspaces as `-o` asks: several as a `List`. False when it asks for no format. */
export async function printAs(format: ClusterOptions['output'], result: Workspace | Workspace[]): Promise<boolean> {
  const items = [result].flat().map((item) => ({ ...item, metadata: { ...item.metadata, managedFields: undefined } }))
  const value = Array.isArray(result) ? { apiVersion: 'v1', kind: 'List', items } : items[0]
  if (format === 'name') for (const { metadata } of items) console.log(`workspace.leasehold.dev/${metadata.name}`)
  else if (format === 'json') console.log(JSON.stringify(value, null, 2))
  else if (format === 'yaml') process.stdout.write((await import('../files/write.ts')).toYaml(value))
  else return false
  return true
}
