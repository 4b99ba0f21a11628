import { isDeepStrictEqual } from 'node:util'
import { type Change, fieldOf, PROSE, type Schema } from './types.ts'

type Found = Pick<Change, 'check' | 'severity' | 'what'>
type Check = (old: Schema, next: Schema) => Found[]

const breaking = (check: string, what: string): Found[] => [{ check, severity: 'breaking', what }]
const harmless = (check: string, what: string): Found[] => [{ check, severity: 'harmless', what }]

/** The API server stores no keyword that is null, false or empty, so a chart's CRD must compare equal without them. */
function stated(schema: Schema, keyword: string): unknown {
  const value = schema[keyword] ?? undefined
  if (keyword === 'default') return value
  return value === false || value === '' || (Array.isArray(value) && value.length === 0) ? undefined : value
}

function told(keyword: string, from: unknown, to: unknown): string {
  const [before, after] = [from, to].map((value) => JSON.stringify(value))
  if (before === undefined) return `gains ${keyword} ${after}`
  return after === undefined ? `loses ${keyword} ${before}` : `changes ${keyword} from ${before} to ${after}`
}

/** A check of one keyword. `widens` says that a change lets through all that passed before. */
function compared<T>(keyword: string, widens: (from?: T, to?: T) => boolean, usual?: T, check = keyword): Check {
  return (old, next) => {
    const [from, to] = [old, next].map((schema) => (stated(schema, keyword) ?? usual) as T | undefined)
    if (isDeepStrictEqual(from, to)) return []
    return (widens(from, to) ? harmless : breaking)(check, told(keyword, from, to))
  }
}

const dropped = (_: unknown, to: unknown) => to === undefined
const lowered = (from?: number, to?: number) => to === undefined || (from !== undefined && to < from)
const raised = (from?: number, to?: number) => to === undefined || (from !== undefined && to > from)

function exclusive(keyword: string, bound: string, widens: typeof lowered): Check {
  return (old, next) => {
    const wider = widens(old[bound] as number, next[bound] as number)
    return compared(keyword, (_, to) => wider || !to, undefined, bound)(old, next)
  }
}

const typeOf = (schema: Schema) => (schema['x-kubernetes-int-or-string'] ? 'int-or-string' : schema.type || 'any')

const type: Check = (old, next) =>
  typeOf(old) === typeOf(next) ? [] : breaking('type', `changes type from ${typeOf(old)} to ${typeOf(next)}`)

const required: Check = (old, next) =>
  (next.required ?? [])
    .filter((name) => !old.required?.includes(name))
    .flatMap((name) =>
      (fieldOf(next, name)?.default ?? undefined) === undefined
        ? breaking('required', `now requires ${name}`)
        : harmless('required', `now requires ${name}, which has a default`),
    )

const enumeration: Check = (old, next) => {
  const own = (schema: Schema) => stated(schema, 'enum') as unknown[] | undefined
  const to = own(next)
  // controller-gen puts an enum that is marked twice under allOf.
  const from = own(old) ?? (old.allOf as Schema[] | undefined)?.map(own).find(Boolean)
  if (!from || !to) return compared('enum', dropped)(old, next)
  const only = (these: unknown[], those: unknown[]) =>
    these.filter((value) => !those.some((other) => isDeepStrictEqual(value, other)))
  const [gone, added] = [only(from, to), only(to, from)]
  if (gone.length > 0) return breaking('enum', `no longer allows ${JSON.stringify(gone)}`)
  return added.length > 0 ? harmless('enum', `now also allows ${JSON.stringify(added)}`) : []
}

const rules: Check = (old, next) => {
  const texts = (schema: Schema) =>
    (schema['x-kubernetes-validations'] ?? []).map(({ rule, optionalOldSelf }) => ({
      // Only the layout outside string literals is free.
      key: `${Boolean(optionalOldSelf)} ${rule.replace(/("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\s+/g, '$1')}`,
      rule,
    }))
  const known = new Set(texts(old).map(({ key }) => key))
  return texts(next).flatMap(({ key, rule }) => (known.has(key) ? [] : breaking('rule', `gains the rule ${rule}`)))
}

const listKeys: Check = (old, next) => {
  const [from, to] = [old, next].map((schema) => schema['x-kubernetes-list-map-keys'])
  const same = !from || !to || isDeepStrictEqual(from.toSorted(), to.toSorted())
  return same ? [] : breaking('listType', told('its keys', from, to))
}

const CHECKS: Record<string, Check> = {
  type,
  required,
  enum: enumeration,
  default: compared('default', () => false),
  minimum: compared('minimum', lowered),
  maximum: compared('maximum', raised),
  exclusiveMinimum: exclusive('exclusiveMinimum', 'minimum', lowered),
  exclusiveMaximum: exclusive('exclusiveMaximum', 'maximum', raised),
  ...Object.fromEntries(
    ['Length', 'Items', 'Properties'].flatMap((size) => [
      [`min${size}`, compared(`min${size}`, lowered, 0)],
      [`max${size}`, compared(`max${size}`, raised)],
    ]),
  ),
  pattern: compared('pattern', dropped),
  format: compared('format', dropped),
  nullable: compared('nullable', (_, to) => Boolean(to)),
  'x-kubernetes-validations': rules,
  // A set or a map must have no duplicates. The rest changes only how applied lists and maps are merged.
  'x-kubernetes-list-type': compared('x-kubernetes-list-type', (_, to) => to === 'atomic', 'atomic', 'listType'),
  'x-kubernetes-list-map-keys': listKeys,
  'x-kubernetes-map-type': compared('x-kubernetes-map-type', () => true, 'granular', 'mapType'),
  'x-kubernetes-int-or-string': () => [],
}

/** These lead to other schemas, which the caller walks. */
const STRUCTURE = ['properties', 'items', 'additionalProperties', 'x-kubernetes-preserve-unknown-fields']
const RESTRICTIONS = ['allOf', 'anyOf', 'oneOf', 'not', 'multipleOf']
const INT_OR_STRING = [{ type: 'integer' }, { type: 'string' }]

/** What changes in one schema, its fields and items aside. A keyword that we do not know counts as breaking. */
export function keywordChanges(old: Schema, next: Schema): Found[] {
  const retyped = type(old, next)
  if (retyped.length > 0) return retyped
  return [...new Set([...Object.keys(old), ...Object.keys(next)])].sort().flatMap((keyword) => {
    if (PROSE.includes(keyword) || STRUCTURE.includes(keyword)) return []
    if (keyword === 'anyOf' && isDeepStrictEqual(next.anyOf, INT_OR_STRING)) return []
    const other = compared(keyword, RESTRICTIONS.includes(keyword) ? dropped : () => false, undefined, 'other')
    return (Object.hasOwn(CHECKS, keyword) ? (CHECKS[keyword] as Check) : other)(old, next)
  })
}
