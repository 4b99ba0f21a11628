import { isDeepStrictEqual } from 'node:util'
import { digest } from '../../sdk/names.ts'
import { isRecord } from '../../sdk/validation.ts'
import { ANYTHING, fieldOf, otherKeys, RESOURCE_FIELDS, type Schema } from './types.ts'

interface Place {
  path: string
  schema: Schema
  /** The schema under which the value was read. */
  old: Schema
}

const within = (schema: Schema, name: string) => fieldOf(schema, name) ?? otherKeys(schema)

/**
 * An object as the API server would read it under a schema: with defaults, and without the fields that the schema
 * lacks. `faults` names those fields, and duplicates in keyed lists, which the server does not look for in a default.
 */
export function decode(object: object, schema: Schema, old: Schema): { value: unknown; faults: string[] } {
  const faults: string[] = []
  return { value: read(object, { path: '', schema, old }, faults), faults }
}

function read(value: unknown, place: Place, faults: string[]): unknown {
  if (place.schema === ANYTHING) return value
  if (Array.isArray(value)) return readList(value, place, faults)
  return isRecord(value) && (place.schema.type ?? 'object') === 'object' ? readFields(value, place, faults) : value
}

function readList(list: unknown[], { path, schema, old }: Place, faults: string[]): unknown[] {
  const items = list.map((item, index) =>
    read(item, { path: `${path}[${index}]`, schema: schema.items ?? ANYTHING, old: old.items ?? ANYTHING }, faults),
  )
  if ((schema['x-kubernetes-list-type'] ?? 'atomic') === 'atomic') return items
  const keys = schema['x-kubernetes-list-map-keys']
  const identities = items.map((item) => digest([keys && isRecord(item) ? keys.map((key) => item[key]) : item], 32))
  if (new Set(identities).size < items.length) faults.push(`${path} has duplicates`)
  return items
}

function readFields(fields: Record<string, unknown>, { path, schema, old }: Place, faults: string[]): object {
  const builtIn = path === '' || schema['x-kubernetes-embedded-resource'] ? RESOURCE_FIELDS : []
  const kept = new Map<string, unknown>()
  const readField = (name: string, value: unknown, field: Schema) =>
    kept.set(name, read(value, { path: `${path}.${name}`, schema: field, old: within(old, name) ?? ANYTHING }, faults))
  for (const [name, value] of Object.entries(fields)) {
    const field = builtIn.includes(name) ? ANYTHING : within(schema, name)
    if (!field) faults.push(...loss(`${path}.${name}`, value, within(old, name)))
    else if (value !== null || field.nullable) readField(name, value, field)
  }
  for (const [name, field] of defaulted(schema)) if (!kept.has(name)) readField(name, field.default, field)
  return Object.fromEntries(kept)
}

function defaulted({ properties }: Schema): [string, Schema][] {
  return Object.entries(properties ?? {}).filter(([, field]) => (field.default ?? null) !== null)
}

/** Nobody can take a default or a running operator's status out of an object, so those would block an upgrade for ever. */
function loss(path: string, value: unknown, old: Schema = ANYTHING): string[] {
  const usual = read(old.default, { path, schema: old, old }, [])
  return /^\.status([.[]|$)/.test(path) || isDeepStrictEqual(value, usual) ? [] : [`${path} would be dropped`]
}
