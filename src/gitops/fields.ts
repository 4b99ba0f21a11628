import { hold, isRecord, type KubeObject } from '../sdk/index.ts'

export interface FieldChange {
  path: string
  /** Absent for a field that is added. */
  from?: unknown
  to?: unknown
}

/** Server-side apply records only that we own a list, so the API server's defaults inside it look like ours. */
const SERVER_DEFAULTS = new Set([
  'apiGroup',
  'apiVersion',
  'defaultMode',
  'divisor',
  'protocol',
  'scheme',
  'volumeMode',
])

function isEmpty(value: unknown): boolean {
  return value == null || (typeof value === 'object' && Object.keys(value).length === 0)
}

function nameOf(item: unknown): string | undefined {
  if (!isRecord(item) || typeof item.name !== 'string') return undefined
  return [item.kind, item.name].filter(Boolean).join(' ')
}

function byIdentity(items: readonly unknown[]): Map<string, unknown> {
  const keyed = new Map<string, unknown>()
  const repeats = new Map<string, number>()
  for (const item of items) {
    const identity = nameOf(item) ?? JSON.stringify(item)
    repeats.set(identity, (repeats.get(identity) ?? 0) + 1)
    keyed.set(`${repeats.get(identity)} ${identity}`, item)
  }
  return keyed
}

/** Items are paired by name, so that removing the first member is not shown as a change to every other. */
function listChanges(from: unknown[], to: unknown[], path: string): FieldChange[] {
  const inStep = from.length === to.length && from.every((item, index) => nameOf(item) === nameOf(to[index]))
  if (inStep) return from.flatMap((item, index) => changes(item, to[index], `${path}[${nameOf(item) ?? index}]`))
  const [before, after] = [byIdentity(from), byIdentity(to)]
  const found = [...new Set([...before.keys(), ...after.keys()])].flatMap((key) => {
    const [old, item] = [before.get(key), after.get(key)]
    if (old !== undefined && item !== undefined) return changes(old, item, `${path}[${nameOf(item)}]`)
    return [{ path: `${path}[]`, from: old, to: item }]
  })
  return found.length > 0 ? found : [{ path, from: from.map(nameOf), to: to.map(nameOf) }]
}

function mapChanges(from: Record<string, unknown>, to: Record<string, unknown>, path: string): FieldChange[] {
  return Object.keys({ ...from, ...to }).flatMap((key) => {
    if (to[key] === undefined && SERVER_DEFAULTS.has(key) && path.includes('[')) return []
    return changes(from[key], to[key], path ? `${path}.${key}` : key)
  })
}

function changes(from: unknown, to: unknown, path: string): FieldChange[] {
  if (from === to || (isEmpty(from) && isEmpty(to))) return []
  const [old, next] = [from ?? (Array.isArray(to) ? [] : {}), to ?? (Array.isArray(from) ? [] : {})]
  if (Array.isArray(old) && Array.isArray(next)) return listChanges(old, next, path)
  if (isRecord(old) && isRecord(next)) return mapChanges(old, next, path)
  return [{ path, from, to }]
}

function content({ metadata: { labels, annotations, finalizers }, ...rest }: KubeObject) {
  return { ...rest, metadata: { labels, annotations, finalizers } }
}

/** What applying `desired` would change of the fields that we last applied. Other people's fields do not count. */
export function childChanges(observed: KubeObject, desired: KubeObject): FieldChange[] {
  return changes(content(hold(observed)), content(desired), '')
}

/** The same for an object that people write, whose status is not theirs. */
export function declaredChanges(from: KubeObject, to: KubeObject): FieldChange[] {
  const written = ({ metadata: { labels, annotations }, status: _, ...rest }: KubeObject & { status?: unknown }) => ({
    ...rest,
    metadata: { labels, annotations },
  })
  return changes(written(from), written(to), '')
}
