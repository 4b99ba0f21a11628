import {
  type ObjectOptions,
  type SchemaOptions,
  type StringOptions,
  type TLiteral,
  type TSchema,
  type TUnion,
  Type,
} from '@sinclair/typebox'
import { DNS_LABEL_PATTERN, DNS_NAME_PATTERN } from './names.ts'
import { QUANTITY_PATTERN } from './quantity.ts'

// `expected` is our own keyword: what a valid value looks like, for error messages in place of a pattern.

/** One of a few strings; an `enum` in the CRD. */
export function OneOf<const T extends string>(
  values: readonly T[],
  options: SchemaOptions = {},
): TUnion<TLiteral<T>[]> {
  const literals = values.map((value) => Type.Literal(value))
  return Type.Union(literals, { expected: `one of ${values.join(', ')}`, ...options }) as TUnion<TLiteral<T>[]>
}

export function DnsLabel(options: StringOptions = {}) {
  const maxLength = options.maxLength ?? 63
  const expected = `a name of at most ${maxLength} lower-case letters, digits and inner hyphens`
  return Type.String({ pattern: DNS_LABEL_PATTERN, maxLength, expected, ...options })
}

export function DnsName(options: StringOptions = {}) {
  return Type.String({
    pattern: DNS_NAME_PATTERN,
    maxLength: 253,
    expected: 'a name of lower-case letters, digits, inner hyphens and dots',
    ...options,
  })
}

/** A Kubernetes quantity. A bare fraction such as 0.5 must be quoted, because a CRD cannot say "number or string". */
export function Quantity(options: SchemaOptions = {}) {
  return Type.Union([Type.Integer({ minimum: 0 }), Type.String({ pattern: QUANTITY_PATTERN, maxLength: 64 })], {
    expected: 'a quantity, such as 2, "0.5", 500m or 4Gi',
    ...options,
  })
}

export function MapOf<T extends TSchema>(values: T, options: ObjectOptions = {}) {
  return Type.Record(Type.String(), values, options)
}

export interface CelRule {
  rule: string
  message: string
}

/** Spread into a schema's options: rules that the API server checks when an object is written. */
export function celRules(...rules: CelRule[]): SchemaOptions {
  return { 'x-kubernetes-validations': rules }
}

/** Spread into an array's options: no two items share these fields, and server-side apply merges by them. */
export function keyedBy(...keys: string[]): SchemaOptions {
  return { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': keys }
}

/** Spread into an object's options: the API server stores fields that the schema does not list. */
export const OPEN: SchemaOptions = { 'x-kubernetes-preserve-unknown-fields': true }
