import { apiGroup, type KubeObject } from 'leasehold/sdk'

/** An object of any kind, as a chart renders it. */
// biome-ignore lint/suspicious/noExplicitAny: a chart can hold any kind
export type Manifest = KubeObject & Record<string, any>

export const HOOK_ANNOTATION = 'helm.sh/hook'
export const POLICY_ANNOTATION = 'helm.sh/resource-policy'

export const is = (object: KubeObject, group: string, ...kinds: string[]) =>
  kinds.includes(object.kind) && apiGroup(object) === group

export const isSecret = (object: KubeObject) => is(object, '', 'Secret')
export const isCrd = (object: KubeObject) => is(object, 'apiextensions.k8s.io', 'CustomResourceDefinition')
export const hookOf = ({ metadata }: KubeObject) => metadata.annotations?.[HOOK_ANNOTATION]

/** The same for every version of an object's API. */
export function idOf(object: KubeObject): string {
  return [object.kind, apiGroup(object), object.metadata.namespace, object.metadata.name].join('/')
}

export function annotate({ metadata }: KubeObject, key: string, value: string): void {
  metadata.annotations = { ...metadata.annotations, [key]: value }
}

/** Every value under a key of this name, at any depth. */
export function* valuesAt(value: unknown, wanted: string): Generator<unknown> {
  if (typeof value !== 'object' || value === null) return
  for (const [key, inner] of Object.entries(value)) {
    if (key === wanted) yield inner
    yield* valuesAt(inner, wanted)
  }
}
