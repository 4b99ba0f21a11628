import type { ManagedFieldsEntry } from 'kubernetes-types/meta/v1.js'
import type { KubeObject } from './objects.ts'
import { isRecord } from './validation.ts'

export const LAST_APPLIED = 'metacontroller.k8s.io/last-applied-configuration'
export const CONTROLLER_UID = 'controller-uid'

type Fields = { [path: string]: Fields }

function pickItems(list: unknown[], fields: Fields): unknown[] {
  const picked = new Map<unknown, unknown>()
  for (const [path, inner] of Object.entries(fields)) {
    if (path === '.') continue
    const selector = JSON.parse(path.slice(2))
    if (path.startsWith('v:')) {
      picked.set(selector, selector)
      continue
    }
    const keys = Object.keys(selector)
    const item = list.find((candidate) => isRecord(candidate) && keys.every((key) => candidate[key] === selector[key]))
    if (item) picked.set(item, { ...selector, ...(pick(item, inner) as object) })
  }
  return list.filter((item) => picked.has(item)).map((item) => picked.get(item))
}

/** The part of a value that a managedFields entry covers. */
function pick(value: unknown, fields: Fields): unknown {
  const paths = Object.keys(fields)
  if (paths.length === 0) return value
  if (Array.isArray(value)) return pickItems(value, fields)
  if (!isRecord(value)) return value
  const names = paths.filter((path) => path.startsWith('f:')).map((path) => path.slice(2))
  const present = names.filter((name) => Object.hasOwn(value, name))
  return Object.fromEntries(present.map((name) => [name, pick(value[name], fields[`f:${name}`] as Fields)]))
}

function isOurApply({ operation, manager, fieldsV1 }: ManagedFieldsEntry): boolean {
  // A Metacontroller can be given another manager name, but only it applies this label.
  const labels = (fieldsV1 as Fields | undefined)?.['f:metadata']?.['f:labels']
  return operation === 'Apply' && (manager === 'metacontroller' || labels?.[`f:${CONTROLLER_UID}`] !== undefined)
}

/** What Metacontroller last applied to an object, under either strategy. Undefined when no readable record is left. */
export function lastApplied<T extends KubeObject>(object: T): Partial<T> | undefined {
  const annotation = object.metadata.annotations?.[LAST_APPLIED]
  const fields = object.metadata.managedFields?.find(isOurApply)?.fieldsV1 as Fields | undefined
  try {
    const record = annotation ? JSON.parse(annotation) : fields && pick(object, fields)
    return isRecord(record) ? (record as Partial<T>) : undefined
  } catch {
    return undefined
  }
}

export function identityOf({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: namespace ? { name, namespace } : { name } }
}

/**
 * The desired form that leaves an observed child exactly as it is. Returning the observed object would take over other
 * managers' fields, and returning only its name would strip ours.
 */
export function hold<T extends KubeObject>(object: T): T {
  const record = lastApplied(object)
  // The record can be forged, so it decides neither which object this is nor who owns it.
  const identity = identityOf(object)
  const { labels, annotations, finalizers } = record?.metadata ?? {}
  if (isRecord(labels)) {
    const { [CONTROLLER_UID]: _possiblyStale, ...ours } = labels
    identity.metadata.labels = ours
  }
  if (isRecord(annotations)) identity.metadata.annotations = annotations
  if (Array.isArray(finalizers)) identity.metadata.finalizers = finalizers
  return { ...record, ...identity } as T
}
