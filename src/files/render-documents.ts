import {
  apiGroup,
  type CustomKind,
  describe,
  type Hook,
  isCustomKind,
  isRecord,
  type Kind,
  type KubeObject,
  type Rendering,
  refuseTypos,
  render,
  Stall,
} from '../sdk/index.ts'
import type { SourceDocument } from './documents.ts'
import { FileError, type Path } from './source.ts'

/** A well-formed file whose object cannot be served. */
export class StalledDocument extends FileError {
  readonly reason: string

  constructor(document: SourceDocument, { reason, message, path }: Stall) {
    const { file, position } = document.error(path, '')
    super(file, `${describe(document.value as KubeObject)}: ${message} (${reason})`, position)
    this.reason = reason
  }
}

export interface RenderedDocuments {
  /** The parents that can be served. */
  parents: (Rendering & { document: SourceDocument })[]
  /** Objects of kinds that none of the hooks reads. */
  skipped: SourceDocument[]
  errors: FileError[]
}

interface Entry {
  document: SourceDocument
  object: KubeObject
  kind: Kind
}

function requireText(document: SourceDocument, path: Path, value: unknown): void {
  if (typeof value === 'string' && value !== '') return
  const cause = value == null || value === '' ? 'is required' : 'must be text; quote it'
  throw document.error(path, `${path.join('.')} ${cause}`)
}

/** Undefined for somebody else's kind. A near miss of one of ours is an error: skipping it would hide a typo. */
function kindOf(document: SourceDocument, kinds: Kind[]): Kind | undefined {
  if (!isRecord(document.value)) throw document.error([], 'expected an object with apiVersion, kind and metadata')
  requireText(document, ['apiVersion'], document.value.apiVersion)
  requireText(document, ['kind'], document.value.kind)
  const { apiVersion, kind } = document.value as unknown as KubeObject
  const exact = kinds.find((known) => known.kind === kind && known.apiVersion === apiVersion)
  if (exact) return exact
  const group = apiGroup({ apiVersion }) || apiVersion
  const ours = kinds.filter((known) => isCustomKind(known) && apiGroup(known) === group)
  const namesake = ours.find((known) => known.kind === kind)
  if (namesake) throw document.error(['apiVersion'], `a ${kind} has apiVersion ${namesake.apiVersion}`)
  if (ours.length === 0) return undefined
  throw document.error(
    ['kind'],
    `unknown kind ${JSON.stringify(kind)}; expected one of ${[...new Set(ours.map((known) => known.kind))].join(', ')}`,
  )
}

function checkMetadata(document: SourceDocument): KubeObject {
  const object = document.value as KubeObject
  requireText(document, ['metadata', 'name'], object.metadata?.name)
  const { namespace, labels, annotations } = object.metadata
  if (namespace) requireText(document, ['metadata', 'namespace'], namespace)
  for (const [field, map] of Object.entries({ labels, annotations })) {
    if (map != null && !isRecord(map)) throw document.error(['metadata', field], `metadata.${field} must be a map`)
    for (const [key, value] of Object.entries(map ?? {})) {
      if (value !== '' && value !== null) requireText(document, ['metadata', field, key], value)
    }
  }
  return object
}

function checkRelated(document: SourceDocument, kind: CustomKind, object: KubeObject): void {
  try {
    refuseTypos(kind, object)
    kind.read(object)
  } catch (error) {
    throw error instanceof Stall ? new StalledDocument(document, error) : error
  }
}

function sortOut(hooks: readonly Hook[], documents: readonly SourceDocument[], result: RenderedDocuments): Entry[] {
  const kinds = hooks.flatMap((hook) => [hook.parent, ...(hook.behaviour.related ?? []).map((rule) => rule.kind)])
  const entries = new Map<string, Entry>()
  const add = (document: SourceDocument, kind: Kind) => {
    const object = checkMetadata(document)
    const { name, namespace } = object.metadata
    const identity = describe({
      ...object,
      metadata: { name, namespace: kind.namespaced ? namespace || 'default' : '' },
    })
    const first = entries.get(identity)?.document
    if (first) throw document.error([], `${identity} is also defined at ${first.file}:${first.locate().line}`)
    if (isCustomKind(kind) && !hooks.some((hook) => hook.parent === kind)) checkRelated(document, kind, object)
    entries.set(identity, { document, object, kind })
  }
  for (const document of documents) {
    try {
      const kind = kindOf(document, kinds)
      if (kind) add(document, kind)
      else result.skipped.push(document)
    } catch (error) {
      if (!(error instanceof FileError)) throw error
      result.errors.push(error)
    }
  }
  return [...entries.values()]
}

/** Finds the objects that a parent names, so that a thousand classes are not handed to each of a thousand parents. */
function relatedFinder(hook: Hook, entries: Entry[]): (parent: KubeObject) => KubeObject[] {
  const rules = (hook.behaviour.related ?? []).map((rule) => {
    const all = entries.filter((entry) => entry.kind === rule.kind).map(({ object }) => placed(rule.kind, object))
    return { rule, all, byName: new Map(all.map((object) => [object.metadata.name, object])) }
  })
  return (parent) => {
    if (rules.every(({ all }) => all.length === 0)) return []
    try {
      const valid = hook.parent.read(parent)
      return rules.flatMap(({ rule, all, byName }) => {
        const selection = rule.select(valid)
        if (!selection) return []
        return selection.names && !rule.kind.namespaced
          ? selection.names.flatMap((name) => byName.get(name) ?? [])
          : all
      })
    } catch (error) {
      // Rendering reports the cause.
      if (error instanceof Stall) return []
      throw error
    }
  }
}

/** The API server drops the namespace that kustomize writes on a cluster-scoped object of a kind it does not know. */
function placed(kind: Kind, object: KubeObject): KubeObject {
  const namespace = kind.namespaced ? object.metadata.namespace || 'default' : undefined
  return { ...object, metadata: { ...object.metadata, namespace } }
}

/** Renders every parent among the documents, with the others as its related objects. */
export function renderDocuments(
  hooks: readonly Hook[],
  documents: readonly SourceDocument[],
  now: Date,
): RenderedDocuments {
  const result: RenderedDocuments = { parents: [], skipped: [], errors: [] }
  const entries = sortOut(hooks, documents, result)
  // With a Tier unreadable, every parent that names it would be blamed too.
  if (result.errors.length > 0) return result
  for (const hook of hooks) {
    const relatedTo = relatedFinder(hook, entries)
    for (const { document, object } of entries.filter((entry) => entry.kind === hook.parent)) {
      const { children, status, stall } = render(hook, object, { now, related: relatedTo(object) })
      if (stall) result.errors.push(new StalledDocument(document, stall))
      else result.parents.push({ document, status, children })
    }
  }
  return result
}
