import { groupBy } from '../client/tenants/collections.ts'
import { describe, listSome } from '../sdk/index.ts'
import type { AccessChange } from './access.ts'
import type { FieldChange } from './fields.ts'
import type { Effect, Outcome } from './outcome.ts'

const LONGEST_VALUE = 160

function nameOf({ kind, namespace, name }: Effect): string {
  return describe({ kind, metadata: { namespace, name } })
}

function shown(value: unknown): string {
  const text = JSON.stringify(value)
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text
}

function fieldLine({ path, from, to }: FieldChange): string {
  if (from === undefined) return `    + ${path}: ${shown(to)}`
  return to === undefined ? `    - ${path}: ${shown(from)}` : `    ~ ${path}: ${shown(from)} -> ${shown(to)}`
}

/** A namespace stands for our guards in it. Anything else, such as a claim, is named in any case. */
function withoutGuards(effects: readonly Effect[]): Effect[] {
  const namespaces = new Set(effects.flatMap(({ kind, name }) => (kind === 'Namespace' ? name : [])))
  const isGuard = ({ kind }: Effect) => ['ResourceQuota', 'LimitRange', 'NetworkPolicy'].includes(kind)
  return effects.filter((effect) => !(isGuard(effect) && namespaces.has(effect.namespace ?? '')))
}

function eachNamed(effects: readonly Effect[]): string[] {
  return withoutGuards(effects).map((effect) => `  ${nameOf(effect)}${effect.note ? `: ${effect.note}` : ''}`)
}

function deletions(effects: readonly Effect[]): string[] {
  const withData = (effect: Effect): Effect => {
    const loss = { Namespace: 'WITH EVERYTHING IN IT', PersistentVolumeClaim: 'WITH ITS FILES' }[effect.kind]
    return { ...effect, note: [loss, effect.note].filter(Boolean).join(', ') }
  }
  return eachNamed(effects.toSorted((a, b) => Number(b.data) - Number(a.data)).map(withData))
}

/** A Tier's edit makes the same change in a thousand places, and is told once. */
function alikeTogether(effects: readonly Effect[]): string[] {
  const groups = groupBy(effects, ({ kind, note, fields }) => JSON.stringify([kind, note, fields]))
  return [...groups.values()].flatMap((group) => {
    const { note, fields = [] } = group[0] as Effect
    return [`  ${listSome(group.map(nameOf))}${note ? `: ${note}` : ''}`, ...fields.map(fieldLine)]
  })
}

function accessLines(changes: readonly AccessChange[], verb: string): string[] {
  return changes.map(({ subject, role, where }) => `  ${subject} ${verb} ${role} in ${where.join(', ')}`)
}

/** Empty when nothing would happen. */
export function formatOutcome(outcome: Outcome): string {
  const sections: [string, string[]][] = [
    ['Deleted', deletions(outcome.deleted)],
    ['Access lost', accessLines(outcome.accessLost, 'loses')],
    ['No longer protected: deleting the parent now deletes these', eachNamed(outcome.unprotected)],
    ['Kept, with their data', eachNamed(outcome.kept)],
    ['Needs attention', alikeTogether(outcome.attention)],
    ['Access gained', accessLines(outcome.accessGained, 'gains')],
    ['Changed', alikeTogether(outcome.changed)],
    ['Created', eachNamed(outcome.created)],
  ]
  return sections.flatMap(([title, lines]) => (lines.length > 0 ? [`${title}\n${lines.join('\n')}\n`] : [])).join('\n')
}
