import { formatPath, type TSchema } from 'leasehold/sdk'

export type CrdSchema = Record<string, unknown>

const COPIED = new Set([
  'type',
  'description',
  'default',
  'format',
  'pattern',
  'nullable',
  'minimum',
  'maximum',
  'multipleOf',
  'minLength',
  'maxLength',
  'minItems',
  'maxItems',
  'minProperties',
  'maxProperties',
])
const DROPPED = new Set(['$id', 'title', 'examples', 'expected', 'required', 'additionalProperties'])

function refuse(path: string[], problem: string): never {
  throw new Error(`the schema of ${formatPath(path)} ${problem}`)
}

function union(members: TSchema[], path: string[]): CrdSchema {
  if (members.every((member) => 'const' in member && member.type === members[0]?.type)) {
    return { type: members[0]?.type, enum: members.map((member) => member.const) }
  }
  const [integer, text] = ['integer', 'string'].map((type) => members.find((member) => member.type === type))
  if (members.length !== 2 || !integer || !text)
    refuse(path, 'is a union that a CRD cannot express; use one object with optional fields')
  const { type: _, ...limits } = { ...toCrdSchema(integer, path), ...toCrdSchema(text, path) }
  return { ...limits, anyOf: [{ type: 'integer' }, { type: 'string' }], 'x-kubernetes-int-or-string': true }
}

function properties(schema: TSchema, path: string[]): CrdSchema {
  const fields = Object.entries<TSchema>(schema.properties)
  // The hook always sees a field that has a default, but nobody has to write it.
  const required = fields
    .filter(([name, field]) => schema.required?.includes(name) && !('default' in field))
    .map(([name]) => name)
  return {
    ...(fields.length > 0 && {
      properties: Object.fromEntries(fields.map(([name, field]) => [name, toCrdSchema(field, [...path, name])])),
    }),
    ...(required.length > 0 && { required }),
  }
}

function translate(keyword: string, schema: TSchema, path: string[]): CrdSchema {
  const value = schema[keyword]
  if (COPIED.has(keyword) || keyword.startsWith('x-kubernetes-')) return { [keyword]: value }
  if (DROPPED.has(keyword)) return {}
  switch (keyword) {
    case 'properties':
      return properties(schema, path)
    case 'patternProperties':
      return { additionalProperties: toCrdSchema(Object.values<TSchema>(value)[0] as TSchema, [...path, '*']) }
    case 'items':
      return Array.isArray(value)
        ? refuse(path, 'is a tuple, which a CRD cannot express')
        : { items: toCrdSchema(value, [...path, '*']) }
    case 'anyOf':
      return union(value, path)
    case 'const':
      return { enum: [value] }
    case 'uniqueItems':
      return { 'x-kubernetes-list-type': 'set' }
    default:
      return refuse(path, `uses "${keyword}", which a CRD cannot express`)
  }
}

/** A TypeBox schema as a structural schema. It throws rather than drop a rule that the API server would not take. */
export function toCrdSchema(schema: TSchema, path: string[]): CrdSchema {
  const converted: CrdSchema = Object.assign(
    {},
    ...Object.keys(schema).map((keyword) => translate(keyword, schema, path)),
  )
  if (!converted.type && !converted.anyOf) converted['x-kubernetes-preserve-unknown-fields'] = true
  return converted
}
