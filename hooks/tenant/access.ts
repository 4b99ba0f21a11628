import type { Subject } from 'kubernetes-types/rbac/v1.js'
import {
  type Binding,
  hasIntruder,
  hasSubjects,
  LAST_APPLIED,
  type ObjectSet,
  storedSize,
  subjectKey,
  subjectOf,
} from 'leasehold/sdk'
import type { Findings } from './findings.ts'
import type { Site } from './sites.ts'

/** Every binding travels in every call. One too large for the server would stop revocation, and no edit could cure it. */
const MOST_GRANT_BYTES = 48_000_000

export function grantsFit(members: readonly Subject[], sites: readonly Site[], findings: Findings): boolean {
  // Dynamic-apply stores each child a second time, with its quotes escaped.
  const copies = sites.some((site) => site.stored?.metadata.annotations?.[LAST_APPLIED]) ? 2.2 : 1
  const namespaces = sites.filter((site) => site.listing).length
  const bytes = members.reduce((sum, member) => sum + storedSize(member), 0) * namespaces * copies
  if (bytes <= MOST_GRANT_BYTES) return true
  const detail = `${members.length} members in ${namespaces} namespaces are too many to bind; put them in Groups`
  findings.stall('TooManyMembers', detail, ['spec', 'members'])
  return false
}

/** The observed binding's subjects that are still entitled to it. It grants nothing new. */
export function stillEntitled(stored: Binding, entitled: readonly Subject[]): Subject[] {
  const keys = new Set(entitled.map(subjectKey))
  return (stored.subjects ?? []).filter((subject) => keys.has(subjectKey(subject))).map(subjectOf)
}

export function withSubjects<T extends Binding>({ subjects: _, ...binding }: T, subjects: Subject[]): T {
  return (subjects.length > 0 ? { ...binding, subjects } : binding) as T
}

/** The next form of a binding that is not yet as wanted. Undefined leaves it unmade, or has it replaced. */
function nextForm(wanted: Binding, stored: Binding | undefined, mayGrant: boolean): Binding | undefined {
  if (!stored) return mayGrant ? wanted : undefined
  if (!isSameRole(wanted, stored) || hasIntruder(stored, wanted.subjects)) return undefined
  const staying = stillEntitled(stored, wanted.subjects ?? [])
  // Removals go alone, so that they land even if something refuses the additions.
  const revoking = staying.length < (stored.subjects?.length ?? 0)
  return mayGrant && !revoking ? wanted : withSubjects(wanted, staying)
}

function isSameRole({ roleRef }: Binding, stored: Binding | undefined): boolean {
  return stored?.roleRef.kind === roleRef.kind && stored.roleRef.name === roleRef.name
}

/** The bindings to return. Grants wait until `mayGrant`; revocation waits for nothing. */
export function placeBindings(
  wanted: readonly Binding[],
  mayGrant: boolean,
  observed: ObjectSet,
  findings: Findings,
): Binding[] {
  const placed: Binding[] = []
  for (const binding of wanted) {
    const stored = observed.match(binding) as Binding | undefined
    const settled = isSameRole(binding, stored) && hasSubjects(stored, binding.subjects)
    if (!settled) findings.await(binding)
    const next = settled ? binding : nextForm(binding, stored, mayGrant)
    if (next) placed.push(next)
  }
  return placed
}
