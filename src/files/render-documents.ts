import {
  apiGroup,
  type CustomKind,
  customize,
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
import { RelatedIndex } from './related-index.ts'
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

export interface Entry {
  document: SourceDocument
  /** With the namespace that the cluster would give it. */
  object: KubeObject
  kind: Kind
}

function requireText(document: SourceDocument, path: Path, value: unknown): void {
  if (typeof value === 'string' && value !== '') return
  const cause = value == null || value === '' ? 'is required' : 'must be text; quote it'
  throw document.error(path, `${path.join('.')} ${cause}`)
}

/** Undefined for somebody else's kind. A near miss of one of ours is an error: skipping it would hide a typo. */
function kindOf(document: SourceDocument, kinds: readonly Kind[]): Kind | undefined {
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

/** The API server drops the namespace that kustomize writes on a cluster-scoped object of a kind it does not know. */
function placed(kind: Kind, object: KubeObject): KubeObject {
  const namespace = kind.namespaced ? object.metadata.namespace || 'default' : undefined
  return { ...object, metadata: { ...object.metadata, namespace } }
}

/** The hooks' parents, and the kinds that they relate. */
export function kindsRead(hooks: readonly Hook[]): Kind[] {
  const kinds = hooks.flatMap((hook) => [hook.parent, ...(hook.behaviour.related ?? []).map((rule) => rule.kind)])
  return [...new Set(kinds)]
}

/** Finds the objects of these kinds. It checks their names and that each is defined once, but not their specs. */
export function sortOut(kinds: readonly Kind[], documents: readonly SourceDocument[]) {
  const entries = new Map<string, Entry>()
  const skipped: SourceDocument[] = []
  const errors: FileError[] = []
  const add = (document: SourceDocument, kind: Kind) => {
    const object = placed(kind, checkMetadata(document))
    const identity = describe(object)
    const first = entries.get(identity)?.document
    if (first) throw document.error([], `${identity} is also defined at ${first.file}:${first.locate().line}`)
    entries.set(identity, { document, object, kind })
  }
  for (const document of documents) {
    try {
      const kind = kindOf(document, kinds)
      if (kind) add(document, kind)
      else skipped.push(document)
    } catch (error) {
      if (!(error instanceof FileError)) throw error
      errors.push(error)
    }
  }
  return { entries: [...entries.values()], skipped, errors }
}

function faultOf(document: SourceDocument, kind: CustomKind, object: KubeObject): StalledDocument[] {
  try {
    refuseTypos(kind, object)
    kind.read(object)
    return []
  } catch (error) {
    if (error instanceof Stall) return [new StalledDocument(document, error)]
    throw error
  }
}

/** Renders every parent among the documents, with the others, and earlier hooks' children, as its related objects. */
export function renderDocuments(
  hooks: readonly Hook[],
  documents: readonly SourceDocument[],
  now: Date,
): RenderedDocuments {
  const kinds = kindsRead(hooks)
  const { entries, skipped, errors } = sortOut(kinds, documents)
  const result: RenderedDocuments = { parents: [], skipped, errors }
  for (const { document, kind, object } of entries) {
    const isRelatedOnly = isCustomKind(kind) && !hooks.some((hook) => hook.parent === kind)
    if (isRelatedOnly) errors.push(...faultOf(document, kind, object))
  }
  // With a Tier unreadable, every parent that names it would be blamed too.
  if (errors.length > 0) return result
  const index = new RelatedIndex(
    kinds,
    entries.map(({ object }) => object),
  )
  for (const hook of hooks) {
    for (const { document, object } of entries.filter((entry) => entry.kind === hook.parent)) {
      const { children, status, stall } = render(hook, object, { now, related: index.select(customize(hook, object)) })
      if (stall) errors.push(new StalledDocument(document, stall))
      else result.parents.push({ document, status, children })
      for (const child of children) index.set(child)
    }
  }
  return result
}
