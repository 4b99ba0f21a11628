import type { Subject } from 'kubernetes-types/rbac/v1.js'
import { type Binding, hasIntruder, hasSubjects, type ObjectSet, subjectKey, subjectOf } from 'leasehold/sdk'
import type { Findings } from './findings.ts'

/** The observed binding's subjects that are still entitled to it. It grants nothing new. */
export function stillEntitled(stored: Binding, entitled: readonly Subject[]): Subject[] {
  const keys = new Set(entitled.map(subjectKey))
  return (stored.subjects ?? []).filter((subject) => keys.has(subjectKey(subject))).map(subjectOf)
}

export function withSubjects<T extends Binding>({ subjects: _, ...binding }: T, subjects: Subject[]): T {
  return (subjects.length > 0 ? { ...binding, subjects } : binding) as T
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
    const sameRole = stored?.roleRef.kind === binding.roleRef.kind && stored.roleRef.name === binding.roleRef.name
    if (sameRole && hasSubjects(stored, binding.subjects)) {
      placed.push(binding)
      continue
    }
    findings.await(binding)
    if (stored && (!sameRole || hasIntruder(stored, binding.subjects))) continue
    if (mayGrant) placed.push(binding)
    else if (stored) placed.push(withSubjects(binding, stillEntitled(stored, binding.subjects ?? [])))
  }
  return placed
}
