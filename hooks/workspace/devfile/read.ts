import { type FieldPath, formatPath, isRecord, reader, refuseUnknownFields } from 'leasehold/sdk'
import { DEVFILE_PATH, invalid } from './faults.ts'
import { ATTRIBUTES, Devfile } from './schema.ts'

const DEEPEST = 32
/** Characters of text, counted after variables are replaced. */
const LARGEST = 256 * 1024
const REFERENCE = /\{\{\s*([-\w.]+)\s*\}\}/g
const VERBATIM = ['schemaVersion', 'metadata', 'variables']

const checked = reader(Devfile, 'InvalidDevfile', DEVFILE_PATH)

/** Copies a devfile with its variables replaced and its nulls left out, within the limits of size and depth. */
function substituted(given: Record<string, unknown>, warnings: string[]): unknown {
  const variables = isRecord(given.variables) ? given.variables : {}
  const path: (string | number)[] = []
  let size = 0
  const spend = (text: string) => {
    size += text.length
    if (size > LARGEST) throw invalid(`is larger than ${LARGEST / 1024} KiB`, [])
    return text
  }
  const replace = (reference: string, name: string) => {
    if (Object.hasOwn(variables, name)) return spend(String(variables[name] ?? ''))
    warnings.push(`${formatPath(path)}: the variable "${name}" is not defined`)
    return reference
  }
  const copyAt = (step: FieldPath[number], value: unknown) => {
    if (path.push(step) > DEEPEST) throw invalid(`is nested more than ${DEEPEST} levels deep`, path.slice(0, 4))
    const result = copy(value)
    path.pop()
    return result
  }
  const copy = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map((item, index) => copyAt(index, item))
    if (isRecord(value)) return copyFields(value)
    if (typeof value !== 'string' || !spend(value).includes('{{')) return value
    return VERBATIM.includes(path[0] as string) ? value : value.replace(REFERENCE, replace)
  }
  const copyFields = (value: Record<string, unknown>) => {
    const fields: Record<string, unknown> = {}
    for (const key in value) {
      // A bare `volume:` is how people write a volume with no settings.
      const field = value[key] ?? (key === 'volume' ? {} : undefined)
      if (field !== undefined && key !== '__proto__') fields[spend(key)] = copyAt(key, field)
    }
    return fields
  }
  return copy(given)
}

/** A devfile may be a stranger's. With these it could read any Secret, join a Service, or call on an injector. */
function warnOfOverrides({ attributes, components = [] }: Devfile, warnings: string[]): void {
  const { podOverrides, containerOverrides } = ATTRIBUTES
  const ignore = (path: FieldPath, why: string) => warnings.push(`${formatPath(path)} is ignored: ${why}`)
  const classOnly = "only the class sets a pod's labels and annotations"
  if (attributes?.[podOverrides]?.metadata) ignore(['attributes', podOverrides, 'metadata'], classOnly)
  for (const [index, component] of components.entries()) {
    const at = ['components', index, 'attributes']
    if (component.attributes?.[podOverrides]?.metadata) ignore([...at, podOverrides, 'metadata'], classOnly)
    if (component.attributes?.[containerOverrides]?.envFrom) {
      ignore([...at, containerOverrides, 'envFrom'], "a devfile may not read the namespace's Secrets or ConfigMaps")
    }
  }
}

/** Checks a devfile's shape and replaces its variables. Throws a Stall that names the field at fault. */
export function readDevfile(given: Record<string, unknown>, warnings: string[]): Devfile {
  if (given.apiVersion === '1.0.0') throw invalid('devfile 1.0 is not supported; use 2.0 to 2.3', ['apiVersion'])
  if (given.parent)
    throw invalid('must be merged in first, as `leasehold up` does: the hook fetches nothing', ['parent'])
  const devfile = substituted(given, warnings)
  // Unknown fields first: a misspelt `image` is better named than reported missing.
  refuseUnknownFields(Devfile, devfile, DEVFILE_PATH)
  const read = checked(devfile)
  warnOfOverrides(read, warnings)
  return read
}
