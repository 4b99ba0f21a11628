import type { LabelSelector } from 'kubernetes-types/meta/v1.js'
import { type CustomizeResponse, describe, isKind, type Kind, type KubeObject } from '../sdk/index.ts'

type Wanted = CustomizeResponse['relatedResources'][number]

export function matchesSelector(
  { matchLabels = {}, matchExpressions = [] }: LabelSelector,
  labels: Record<string, string> = {},
) {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const found = Object.hasOwn(labels, key) && (!operator.endsWith('In') || values?.includes(labels[key] as string))
      return operator === 'NotIn' || operator === 'DoesNotExist' ? !found : found
    })
  )
}

function shelfOf(resource: string, by: 'all' | 'name' | 'namespace', value = ''): string {
  return `${resource} ${by} ${value}`
}

/** Answers a customize hook as Metacontroller does, without handing a thousand classes to each of a thousand parents. */
export class RelatedIndex {
  readonly #kinds: readonly Kind[]
  readonly #shelves = new Map<string, Map<string, KubeObject>>()

  /** Objects of other kinds are ignored. */
  constructor(kinds: readonly Kind[], objects: Iterable<KubeObject> = []) {
    this.#kinds = kinds
    for (const object of objects) this.set(object)
  }

  /** Replaces its namesake. */
  set(object: KubeObject): void {
    for (const shelf of this.#shelvesFor(object)) {
      this.#shelves.set(shelf, (this.#shelves.get(shelf) ?? new Map()).set(describe(object), object))
    }
  }

  delete(object: KubeObject): void {
    for (const shelf of this.#shelvesFor(object)) this.#shelves.get(shelf)?.delete(describe(object))
  }

  select({ relatedResources }: CustomizeResponse): KubeObject[] {
    return [...new Set(relatedResources.flatMap((wanted) => this.#select(wanted)))]
  }

  #select({ apiVersion, resource, names, namespace, labelSelector = {} }: Wanted): KubeObject[] {
    const type = `${apiVersion}/${resource}`
    const shelves = names?.length
      ? names.map((name) => shelfOf(type, 'name', name))
      : [namespace ? shelfOf(type, 'namespace', namespace) : shelfOf(type, 'all')]
    return shelves
      .flatMap((shelf) => [...(this.#shelves.get(shelf)?.values() ?? [])])
      .filter(({ metadata }) => !namespace || !metadata.namespace || metadata.namespace === namespace)
      .filter(({ metadata }) => matchesSelector(labelSelector, metadata.labels))
  }

  #shelvesFor(object: KubeObject): string[] {
    const kind = this.#kinds.find((known) => isKind(known, object))
    if (!kind) return []
    const type = `${kind.apiVersion}/${kind.plural}`
    const { name, namespace } = object.metadata
    return [shelfOf(type, 'all'), shelfOf(type, 'name', name), shelfOf(type, 'namespace', namespace)]
  }
}
