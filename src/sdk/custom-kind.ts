import type { Static, TObject } from '@sinclair/typebox'
import type { Kind, KubeObject } from './objects.ts'
import { oncePer } from './once-per.ts'
import type { CelRule } from './schema.ts'
import { reader } from './validation.ts'

export interface Resource<Spec, Status = unknown> extends KubeObject {
  spec: Spec
  /** A hint only: it can be stale, or lost in a restore. */
  status?: Partial<Status>
}

export interface PrinterColumn {
  name: string
  jsonPath: string
  type?: 'string' | 'integer' | 'boolean' | 'date'
  /** Shown only by `kubectl get -o wide`. */
  wide?: boolean
}

export interface KindDefinition<Spec extends TObject = TObject> {
  apiVersion: string
  kind: string
  plural: string
  namespaced: boolean
  description: string
  shortNames?: string[]
  /** Give a field a `default` and leave it required: the hook then always sees it, and users may omit it. */
  spec: Spec
  /** A small spec that renders, for curl lines and the OpenAPI document. */
  example?: object
  /** What the example names, beyond the objects that the install ships. */
  exampleRelated?: (KubeObject & { spec?: object })[]
  /** CEL rules over the whole object, for those that need `self.metadata.name`. */
  rules?: CelRule[]
  columns?: PrinterColumn[]
  /** Objects that the base install ships, by name. They also stand in when a request has no `related` field. */
  shipped?: Record<string, object>
}

export interface CustomKind<Spec = unknown, Status = unknown> extends Kind<Resource<Spec, Status>> {
  definition: KindDefinition
  read(object: KubeObject): Resource<Spec, Status>
  shipped: readonly KubeObject[]
}

/** Defines a kind that has no hook of its own, such as a class that parents refer to. */
export function defineKind<Spec extends TObject, Status = unknown>(
  definition: KindDefinition<Spec>,
): CustomKind<Static<Spec>, Status> {
  const { apiVersion, kind, plural, namespaced } = definition
  const readSpec = reader(definition.spec, 'InvalidSpec', ['spec'])
  return {
    apiVersion,
    kind,
    plural,
    namespaced,
    definition,
    read: oncePer((object) => ({ ...object, spec: readSpec((object as Partial<Resource<unknown>>).spec ?? {}) })),
    shipped: Object.entries(definition.shipped ?? {}).map(([name, spec]) => ({
      apiVersion,
      kind,
      metadata: { name },
      spec,
    })),
  }
}

export function isCustomKind(kind: Kind): kind is CustomKind {
  return 'definition' in kind
}
