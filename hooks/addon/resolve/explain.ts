import { append, type Slot } from './slots.ts'

/** One reason why some versions of a package are limited. */
export interface Fact {
  kind: 'held' | 'barred' | 'kubernetes' | 'unreadable' | 'dependency' | 'need' | 'conflict' | 'crd'
  slot: Slot
  versions: bigint
  /** When the search met it, which is from the wanted package outwards. */
  order: number
  subject?: string
  range?: string
  rival?: string
  /** Why nothing can meet it. */
  lack?: string
}

const MOST_CLAUSES = 7
const MOST_LISTED = 3

function list(items: readonly string[], word: string): string {
  return items.length > 1 ? `${items.slice(0, -1).join(', ')} ${word} ${items.at(-1)}` : items.join('')
}

function some(items: readonly string[], word: string): string {
  const rest = items.length - MOST_LISTED
  return list(rest > 1 ? [...items.slice(0, MOST_LISTED), `${rest} others`] : items, word)
}

/** Oldest first, with three or more in a row as `1.0.0 to 1.4.0`. */
function versionsOf({ candidates }: Slot, bits: bigint): string[] {
  const runs: string[][] = [[]]
  for (const { release, bit } of candidates.toReversed()) {
    if (bit & bits) runs.at(-1)?.push(release.version)
    else runs.push([])
  }
  return runs.flatMap((run) => (run.length > 2 ? `${run[0]} to ${run.at(-1)}` : run))
}

/** Facts that differ only in their versions and ranges, as one clause. */
function phrase(facts: Fact[]): string {
  const { kind, slot, subject, rival, lack } = facts[0] as Fact
  const bits = facts.reduce((all, { versions }) => all | versions, 0n)
  const who = `${slot.name} ${some(versionsOf(slot, bits), 'and')}`
  const s = bits & (bits - 1n) ? '' : 's'
  const ranges = some([...new Set(facts.toReversed().flatMap(({ range }) => range ?? []))], 'or')
  const what = [subject, ranges].filter(Boolean).join(' ') + (lack ? `, ${lack}` : '')
  return {
    held: `${slot.installed?.holder} ${ranges ? `keeps ${slot.name} within ${ranges}` : `has ${who} installed`}`,
    barred: `${slot.name} ${slot.barred}`,
    kubernetes: `${who} support${s} Kubernetes ${ranges}, not ${subject}`,
    unreadable: `${who} give${s} ${subject} the range "${ranges}", which is not a semver range`,
    dependency: `${who} need${s} ${what}`,
    need: `${who} need${s} the API ${what}`,
    conflict: `${who} conflict${s} with ${what}`,
    crd: `${who} and ${rival} would both own the CRD of ${subject}`,
  }[kind]
}

/** The clauses of a sentence. Of a long chain it gives both ends, where the wish and the obstacle are. */
export function explain(facts: readonly Fact[]): string {
  const groups = new Map<string, Fact[]>()
  for (const fact of facts.toSorted((a, b) => a.order - b.order)) {
    const { kind, slot, subject, rival, lack } = fact
    append(groups, [kind, slot.name, slot.installed?.holder, subject, rival, lack].join(), fact)
  }
  const all = [...groups.values()]
  const clauses =
    all.length > MOST_CLAUSES
      ? [...all.slice(0, 3).map(phrase), `${all.length - 6} more requirements follow`, ...all.slice(-3).map(phrase)]
      : all.map(phrase)
  return clauses.length > 1 ? `${clauses.slice(0, -1).join('; ')}; but ${clauses.at(-1)}` : clauses.join('')
}
