import type { Problem, Workspace } from '../../hooks/workspace/index.ts'
import type { ClusterOptions } from './cluster-options.ts'
import { printable } from './table.ts'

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
