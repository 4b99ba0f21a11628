import type { Static, TSchema } from '@sinclair/typebox'
import { type TypeCheck, TypeCompiler, type ValueError, ValueErrorType } from '@sinclair/typebox/compiler'
import { Errors } from '@sinclair/typebox/errors'
import { type FieldPath, Stall } from './stall.ts'

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** What the API server does to a custom resource: a null field is an absent one, and absent fields take defaults. */
export function withDefaults(schema: TSchema, given: unknown): unknown {
  const value = given ?? schema.default
  if (Array.isArray(value) && schema.items) return value.map((item) => withDefaults(schema.items, item))
  if (!isRecord(value)) return value
  if (schema.patternProperties) {
    const [values] = Object.values<TSchema>(schema.patternProperties)
    const present = Object.entries(value).filter(([, item]) => item !== null)
    return Object.fromEntries(present.map(([key, item]) => [key, withDefaults(values as TSchema, item)]))
  }
  const filled = { ...value }
  for (const key in schema.properties) {
    const field = withDefaults(schema.properties[key], value[key])
    if (field !== undefined) filled[key] = field
    else if (key in filled) delete filled[key]
  }
  return filled
}

function pathOf(pointer: string): FieldPath {
  const steps = pointer.split('/').slice(1)
  return steps.map((step) => (/^\d+$/.test(step) ? Number(step) : step.replaceAll('~1', '/').replaceAll('~0', '~')))
}

function explain({ type, schema, value, message }: ValueError): string {
  if (type === ValueErrorType.ObjectRequiredProperty) return 'is required'
  const expected = schema.expected ? `expected ${schema.expected}` : message.replace(/^Expected/, 'expected')
  if (typeof value === 'object') return expected
  return `${expected}, found ${JSON.stringify(value)?.slice(0, 80)}`
}

function stallFor(error: ValueError, reason: string, at: FieldPath): Stall {
  return new Stall(reason, explain(error), [...at, ...pathOf(error.path)])
}

/** Every fault of a value whose defaults are filled in, one for each field. */
export function faultsOf(schema: TSchema, value: unknown, reason: string, at: FieldPath): Stall[] {
  const firsts = new Map<string, ValueError>()
  for (const error of Errors(schema, value)) if (!firsts.has(error.path)) firsts.set(error.path, error)
  return [...firsts.values()].map((error) => stallFor(error, reason, at))
}

/** Returns a function that checks a value and fills in its defaults, or throws a Stall that names the first fault. */
export function reader<T extends TSchema>(schema: T, reason: string, at: FieldPath): (value: unknown) => Static<T> {
  let compiled: TypeCheck<T> | undefined
  return (value) => {
    compiled ??= TypeCompiler.Compile(schema)
    // Fields with defaults are required in the schema, so whatever came from an API server takes this way out.
    if (compiled.Check(value)) return value
    const filled = withDefaults(schema, value)
    if (compiled.Check(filled)) return filled
    throw stallFor(compiled.Errors(filled).First() as ValueError, reason, at)
  }
}

/** The fields that the schema does not know: the API server would refuse or drop them. */
export function* unknownFields(schema: TSchema, value: unknown, at: FieldPath): Generator<Stall> {
  if (Array.isArray(value) && schema.items) {
    for (const [index, item] of value.entries()) yield* unknownFields(schema.items, item, [...at, index])
  }
  if (!isRecord(value)) return
  const [mapValues] = Object.values<TSchema>(schema.patternProperties ?? {})
  const known: Record<string, TSchema> = schema.properties ?? {}
  for (const [key, item] of Object.entries(value)) {
    const field = Object.hasOwn(known, key) ? known[key] : mapValues
    if (field) yield* unknownFields(field, item, [...at, key])
    else if (schema.properties && !schema['x-kubernetes-preserve-unknown-fields']) {
      yield new Stall('UnknownField', `unknown field; known here: ${Object.keys(known).join(', ')}`, [...at, key])
    }
  }
}

export function refuseUnknownFields(schema: TSchema, value: unknown, at: FieldPath): void {
  for (const stall of unknownFields(schema, value, at)) throw stall
}
