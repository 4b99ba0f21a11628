import type { SourceDocument } from '../files/index.ts'
import { type Entry, kindsRead, StalledDocument, sortOut } from '../files/render-documents.ts'
import { installedKinds } from '../manifests/json-schema-kinds.ts'
import { type Hook, isKind, type Kind, type KubeObject, Namespace, type Resource, type Stall } from '../sdk/index.ts'
import type { Findings } from './findings.ts'
import { schemaChecker } from './schema-faults.ts'

export interface Declared extends Entry {
  /** What its schema says against it. */
  faults: Stall[]
}

/** What a repository is searched for. */
export function declarableKinds(hooks: readonly Hook[]): Kind[] {
  return [...new Set([...kindsRead(hooks), Namespace])]
}

/** The namespaces that come with the hooks. */
export function installedNamespaces(hooks: readonly Hook[]): KubeObject[] {
  return hooks.flatMap(({ behaviour }) => behaviour.installs ?? []).filter((object) => isKind(Namespace, object))
}

/** The objects among some documents, with their defaults. `earlier` finds the object that one of them would replace. */
export function declaredIn(
  hooks: readonly Hook[],
  documents: readonly SourceDocument[],
  findings: Findings,
  earlier?: (object: KubeObject) => KubeObject | undefined,
): Declared[] {
  const { entries, errors } = sortOut(declarableKinds(hooks), documents)
  for (const error of errors) findings.add('error', error)
  const checkers = new Map(installedKinds(hooks).map((installed) => [installed.kind as Kind, schemaChecker(installed)]))
  return entries.map((entry) => {
    const check = checkers.get(entry.kind)
    if (!check) return { ...entry, faults: [] }
    const { object, faults, unchecked } = check(entry.object, earlier?.(entry.object))
    for (const fault of faults) findings.add('error', new StalledDocument(entry.document, fault))
    for (const rule of unchecked) findings.add('note', new StalledDocument(entry.document, rule))
    // Hooks remember what they work out from a frozen object, such as a Tier that many Tenants share.
    Object.freeze((object as Resource<object>).spec)
    return { ...entry, object: Object.freeze(object), faults }
  })
}
