import type { Kind, KubeObject } from '../../sdk/objects.ts'

export interface Rule {
  rule: string
  message?: string
  optionalOldSelf?: boolean
}

export interface Schema {
  type?: string
  properties?: Record<string, Schema>
  additionalProperties?: Schema | boolean
  items?: Schema
  required?: string[]
  nullable?: boolean
  default?: unknown
  'x-kubernetes-preserve-unknown-fields'?: boolean
  'x-kubernetes-embedded-resource'?: boolean
  'x-kubernetes-list-type'?: string
  'x-kubernetes-list-map-keys'?: string[]
  'x-kubernetes-validations'?: Rule[]
  [keyword: string]: unknown
}

export interface CrdVersion {
  name: string
  served?: boolean
  storage?: boolean
  deprecated?: boolean
  schema?: { openAPIV3Schema?: Schema }
  subresources?: { status?: object; scale?: Record<string, string> }
  selectableFields?: { jsonPath: string }[]
}

export interface Crd extends KubeObject {
  spec: {
    group: string
    scope: string
    names: { kind: string; plural: string }
    versions: CrdVersion[]
    conversion?: { strategy?: string }
  }
  status?: { storedVersions?: string[] }
}

export const Crd: Kind<Crd> = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  plural: 'customresourcedefinitions',
  namespaced: false,
}

/** `fatal` loses or strands data. `breaking` may break the CRD's users, which an administrator can judge. */
export type Severity = 'fatal' | 'breaking' | 'harmless'

export interface Change {
  check: string
  severity: Severity
  /** The version, or the two that are compared. */
  version?: string
  /** As in `.spec.ports[*].name`. */
  path?: string
  what: string
}

export interface Finding {
  /** Accepts this CRD's breaking changes, exactly these and all together. What cannot be accepted has an empty one. */
  id: string
  crd: string
  check: string
  message: string
  verdict: 'refused' | 'accepted' | 'noted'
}

export const ANYTHING: Schema = { 'x-kubernetes-preserve-unknown-fields': true, nullable: true }

export function schemaOf(version: CrdVersion): Schema {
  return version.schema?.openAPIV3Schema ?? ANYTHING
}

/** What a schema says of the keys that it does not name. Nothing means that the API server drops them. */
export function otherKeys(schema: Schema): Schema | undefined {
  const { additionalProperties: others } = schema
  if (typeof others === 'object' && others) return others
  return others || schema['x-kubernetes-preserve-unknown-fields'] ? ANYTHING : undefined
}

export function fieldOf({ properties = {} }: Schema, name: string): Schema | undefined {
  return properties && Object.hasOwn(properties, name) ? properties[name] : undefined
}

/** The API server keeps these in every resource, whatever its schema says. */
export const RESOURCE_FIELDS = ['apiVersion', 'kind', 'metadata']

export const PROSE = ['description', 'title', 'example', 'externalDocs']
