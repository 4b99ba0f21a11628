import type { FileError, Path } from '../../files/index.ts'
import { formatPath } from '../../sdk/stall.ts'
import type { Field } from './field.ts'

// The hook judges a devfile that was merged or converted from several files. To report its faults by file and line,
// each object of that devfile remembers where it, and each of its fields, was written.

type Origin = (key?: string | number) => Field | undefined

const origins = new WeakMap<object, Origin>()

export function withOrigin<T extends object>(object: T, origin: Origin): T {
  origins.set(object, origin)
  return object
}

/** Marks an object as made from one field, except for the keys that are given their own. */
export function madeFrom<T extends object>(field: Field, object: T, keys: Record<string, Field | undefined> = {}): T {
  return withOrigin(object, (key) => (key !== undefined && keys[key]?.present ? keys[key] : field))
}

export function originOf(object: object, key?: string | number): Field | undefined {
  return origins.get(object)?.(key)
}

/** An error that points to where the nearest traced part of a path was written. */
export function blame(root: object, path: Path, detail: string): FileError | Error {
  let found: Field | undefined
  let value: unknown = root
  for (const step of [...path, undefined]) {
    if (typeof value !== 'object' || value === null) break
    found = originOf(value, step) ?? found
    value = step === undefined ? undefined : (value as Record<string, unknown>)[step]
  }
  return found?.error(detail) ?? new Error(`${formatPath(path)}: ${detail}`)
}
