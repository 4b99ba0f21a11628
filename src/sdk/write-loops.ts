import { apiGroup, type KubeObject } from './objects.ts'
import { canonicalQuantity, type QuantityInput } from './quantity.ts'
import { atPath, type FieldPath } from './stall.ts'
import { isRecord } from './validation.ts'

// Under dynamic-apply, a value that the API server stores in another form is written again on every sync.

const QUANTITY_MAPS = ['limits', 'requests', 'hard', 'default', 'defaultRequest', 'min', 'max', 'overhead', 'capacity']
/** Their keys and values are the user's, and an empty value is kept. */
const TEXT_MAPS = ['labels', 'annotations', 'data', 'binaryData', 'nodeSelector', 'matchLabels']
const DROPPED_WHEN_FALSE =
  'readOnly hostNetwork hostPID hostIPC stdin stdinOnce tty paused publishNotReadyAddresses'.split(' ')
const KEPT_WHEN_EMPTY = ['storageClassName', 'apiGroup']
/** Metacontroller merges a list by the first of these that all its items have. */
const MERGE_KEYS = ['containerPort', 'port', 'mountPath', 'name', 'uid', 'ip', 'path']

function quantityFault(value: unknown): string | undefined {
  try {
    const stored = canonicalQuantity(value as QuantityInput)
    return stored === value ? undefined : `is stored as "${stored}": use canonicalQuantity`
  } catch {
    return 'is not a quantity'
  }
}

function isDropped(field: string, value: unknown): boolean {
  if (value === false) return DROPPED_WHEN_FALSE.includes(field)
  if (value === '') return !KEPT_WHEN_EMPTY.includes(field)
  if (Array.isArray(value)) return value.length === 0
  const isMap = TEXT_MAPS.includes(field) || QUANTITY_MAPS.includes(field)
  return isMap && isRecord(value) && Object.keys(value).length === 0
}

function collisionIn(list: unknown[]): string | undefined {
  if (!list.every(isRecord)) return undefined
  const key = MERGE_KEYS.find((candidate) => list.every((item) => candidate in item))
  if (!key || new Set(list.map((item) => item[key])).size === list.length) return undefined
  return `two items have the same ${key}, and would be merged into one`
}

function faultOf(field: string, value: unknown, within: unknown): string | undefined {
  if (field === 'sizeLimit' || (QUANTITY_MAPS.includes(String(within)) && typeof value !== 'object')) {
    return quantityFault(value)
  }
  if (isDropped(field, value)) return `${JSON.stringify(value)} is not stored: leave the field out`
  if (field === 'stringData') return 'is stored as data: give that, in base64'
  if (field === 'fieldRef' && isRecord(value) && !value.apiVersion) return 'is stored with apiVersion "v1": say so'
  return Array.isArray(value) ? collisionIn(value) : undefined
}

function faultsIn(value: unknown, path: FieldPath): string[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => faultsIn(item, [...path, index]))
  if (!isRecord(value) || TEXT_MAPS.includes(String(path.at(-1)))) return []
  return Object.entries(value).flatMap(([field, inner]) => {
    const fault = inner === undefined ? undefined : faultOf(field, inner, path.at(-1))
    return fault ? [atPath([...path, field], fault)] : faultsIn(inner, [...path, field])
  })
}

/** The known causes of write loops in a desired child. A custom resource is stored as it is given. */
export function writeLoopsIn(child: KubeObject): string[] {
  const group = apiGroup(child)
  const isBuiltIn = !group.includes('.') || (group.endsWith('.k8s.io') && !group.startsWith('gateway.'))
  // The SDK itself sends empty owners and annotations, which Metacontroller reads before the API server does.
  const { metadata: _, ...fields } = child
  return isBuiltIn ? faultsIn(fields, []) : []
}
