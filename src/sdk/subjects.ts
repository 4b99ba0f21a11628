import type { RoleRef, Subject } from 'kubernetes-types/rbac/v1.js'
import { lastApplied } from './holding.ts'
import type { ClusterRoleBinding, RoleBinding } from './kinds.ts'

export type Binding = RoleBinding | ClusterRoleBinding

const RBAC_GROUP = 'rbac.authorization.k8s.io'

export function clusterRoleRef(name: string): RoleRef {
  return { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name }
}

/** A subject as the API server stores it. */
export function subjectOf({ kind, name, namespace }: Subject): Subject {
  return kind === 'ServiceAccount' ? { kind, name, namespace } : { apiGroup: RBAC_GROUP, kind, name }
}

/** The name by which the API server knows a subject. */
export function identityName({ kind, name, namespace }: Subject): string {
  return kind === 'ServiceAccount' ? `system:serviceaccount:${namespace}:${name}` : name
}

/** Equal for two subjects that grant the same, as a ServiceAccount and the User of its name do. */
export function subjectKey(subject: Subject): string {
  return `${subject.kind === 'Group' ? 'Group' : 'User'}/${identityName(subject)}`
}

/** Dynamic-apply stores a binding again in an annotation, and an object's annotations may not pass 256 KiB. */
const MOST_BYTES = 240_000
const NEEDS_ESCAPES = /[^\w@.:/#+|= -]/

/** About how many bytes a subject takes in a binding. */
export function storedSize({ name, namespace = '' }: Subject): number {
  return 70 + namespace.length + name.length * (NEEDS_ESCAPES.test(name) ? 6 : 1)
}

export interface SubjectBatch {
  name: string
  subjects: Subject[]
}

/**
 * One binding, or several (`name`, `name.2`) where there are too many subjects for one, or where subjects share a name,
 * since dynamic-apply would merge those.
 */
export function splitSubjects(name: string, subjects: readonly Subject[]): SubjectBatch[] {
  const batches: (SubjectBatch & { bytes: number })[] = []
  const seen = new Set<string>()
  const firstFreeBatch = new Map<string, number>()
  for (const given of subjects) {
    if (seen.size === seen.add(subjectKey(given)).size) continue
    // Many namespaces have an account of one name. As a User, each has a name of its own.
    const isNamesake = given.kind === 'ServiceAccount' && firstFreeBatch.has(given.name)
    const subject = isNamesake ? subjectOf({ kind: 'User', name: identityName(given) }) : given
    const size = storedSize(subject)
    let index = firstFreeBatch.get(subject.name) ?? 0
    while ((batches[index]?.bytes ?? 0) + size > MOST_BYTES && index < batches.length) index++
    firstFreeBatch.set(subject.name, index + 1)
    const batch = batches[index] ?? { name: index === 0 ? name : `${name}.${index + 1}`, subjects: [], bytes: 0 }
    batches[index] = batch
    batch.subjects.push(subject)
    batch.bytes += size
  }
  return batches
}

/** Compares as sets, because dynamic-apply keeps a list's old order. */
export function hasSubjects(binding: Binding | undefined, subjects: readonly Subject[] = []): boolean {
  const stored = binding?.subjects ?? []
  if (!binding || stored.length !== subjects.length) return false
  const same = (a: Subject, b: Subject | undefined) =>
    a.name === b?.name && a.kind === b.kind && a.namespace === b.namespace
  if (subjects.every((subject, index) => same(subject, stored[index]))) return true
  const keys = new Set(stored.map(subjectKey))
  return subjects.every((subject) => keys.has(subjectKey(subject)))
}

/**
 * True when the observed binding has a subject that is neither wanted nor one that we put there. Dynamic-apply never
 * removes such a subject, so leave the binding out for one sync and it is made anew.
 */
export function hasIntruder(binding: Binding | undefined, wanted: readonly Subject[] = []): boolean {
  if (!binding?.subjects || hasSubjects(binding, wanted)) return false
  const record = lastApplied(binding)
  if (!record) return false
  const known = new Set(
    [...wanted, ...(Array.isArray(record.subjects) ? record.subjects : [])].map((s) => s && subjectKey(s)),
  )
  return binding.subjects.some((subject) => !known.has(subjectKey(subject)))
}
