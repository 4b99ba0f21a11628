import { Type } from '@sinclair/typebox'
import type { LabelSelector } from 'kubernetes-types/meta/v1.js'
import type { Condition } from './conditions.ts'
import type { Kind, KubeObject } from './objects.ts'

/** Keyed by kind, then by name. The keys differ between hook versions and are never read. */
export type ObjectMaps = Record<string, Record<string, KubeObject>>

export interface HookRequest {
  parent: KubeObject
  children?: ObjectMaps | null
  related?: ObjectMaps | null
  finalizing?: boolean
}

export interface HookResponse {
  status: { conditions: Condition[]; [field: string]: unknown }
  children: KubeObject[]
  resyncAfterSeconds?: number
  finalized?: boolean
}

/** Which objects of a related kind a parent needs. Names cannot be combined with a selector. */
export interface Selection {
  names?: string[]
  namespace?: string
  labelSelector?: LabelSelector
}

export interface CustomizeResponse {
  relatedResources: (Selection & { apiVersion: string; resource: string })[]
}

const Metadata = Type.Object({
  name: Type.String({ minLength: 1 }),
  namespace: Type.Optional(Type.String()),
  uid: Type.Optional(Type.String()),
  generation: Type.Optional(Type.Integer()),
  ownerReferences: Type.Optional(Type.Array(Type.Object({}))),
  managedFields: Type.Optional(Type.Array(Type.Object({}))),
})

const AnyObject = Type.Object({ apiVersion: Type.String(), kind: Type.String(), metadata: Metadata })

const ObjectMaps = Type.Unsafe<ObjectMaps | null>({
  type: 'object',
  nullable: true,
  additionalProperties: { type: 'object', additionalProperties: AnyObject },
})

/** What makes an object this hook's parent. Its spec is judged later: a bad one is a stall, not a bad request. */
export function parentSchema({ apiVersion, kind }: Kind) {
  return Type.Object({ apiVersion: Type.Literal(apiVersion), kind: Type.Literal(kind), metadata: Metadata })
}

export function requestSchema(parent: Kind) {
  return Type.Object({
    parent: parentSchema(parent),
    children: Type.Optional(ObjectMaps),
    related: Type.Optional(ObjectMaps),
    finalizing: Type.Optional(Type.Boolean()),
  })
}

export function objectsIn(maps: ObjectMaps | null | undefined): KubeObject[] {
  const objects: KubeObject[] = []
  for (const kind in maps) for (const object of Object.values(maps[kind] ?? {})) objects.push(object)
  return objects
}

export function toObjectMaps(objects: Iterable<KubeObject>): ObjectMaps {
  const maps: ObjectMaps = {}
  for (const object of objects) {
    const { namespace, name } = object.metadata
    const group = `${object.kind}.${object.apiVersion}`
    maps[group] ??= {}
    maps[group][namespace ? `${namespace}/${name}` : name] = object
  }
  return maps
}
