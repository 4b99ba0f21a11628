import type { Removal } from '../client/tenants/revocation.ts'
import { toYaml } from '../files/write.ts'
import type { ClusterOptions } from './cluster-options.ts'
import { printable } from './table.ts'

export interface ChangeOptions extends ClusterOptions {
  yes?: boolean
  /** In milliseconds. */
  timeout: number
}

export function say(text: string): void {
  console.log(printable(text))
}

/** A heading with its lines under it, or nothing when there are none. */
export function section(heading: string, lines: readonly string[]): void {
  if (lines.length > 0) say(`${heading}\n${lines.join('\n').replace(/^/gm, '  ')}`)
}

export function printData(value: unknown, format: string | undefined): void {
  process.stdout.write(format === 'json' ? `${JSON.stringify(value, null, 2)}\n` : toYaml(value))
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`
}

export function failOn(problems: readonly string[]): void {
  if (problems.length > 0) throw new Error(printable(problems.join('\n')))
}

export function showRemovals(removals: readonly Removal[]): void {
  const lines = ({ tenant, members, gitOwner }: Removal) => [
    `Tenant ${tenant.metadata.name}${gitOwner ? `, in ${gitOwner}` : ''}`,
    ...members.map(([index, member]) => `  spec.members[${index}]: ${JSON.stringify(member)}`),
  ]
  section('Members to remove:', removals.filter(({ gitOwner }) => !gitOwner).flatMap(lines))
  const inGit = removals.filter(({ gitOwner }) => gitOwner)
  section('Remove these in Git, which would undo an edit made here:', inGit.flatMap(lines))
}
