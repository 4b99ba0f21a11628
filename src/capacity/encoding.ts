import { isRecord } from '../sdk/index.ts'

// How the API server writes an object to etcd: built-in kinds as protobuf, custom ones as JSON, and with each a JSON
// record of who set which field.

export const jsonBytes = (value: unknown) => Buffer.byteLength(JSON.stringify(value))

/** A tag and a length. */
const FRAMING = 2
/** Kubernetes' messages also hold their unset text fields, each as bare framing. This is about the usual number. */
const UNSET_FIELDS = 2
/** Here the keys are data, and are stored too. */
const MAPS = new Set(
  'labels annotations matchLabels nodeSelector requests limits hard used capacity data allocatedResources default defaultRequest max min'.split(
    ' ',
  ),
)

export function protobufBytes(value: unknown, field = ''): number {
  if (value === undefined || value === null) return 0
  if (typeof value === 'string') return FRAMING + Buffer.byteLength(value)
  if (typeof value !== 'object') return FRAMING
  if (Array.isArray(value)) return value.reduce((sum, item) => sum + protobufBytes(item), 0)
  const isMap = MAPS.has(field)
  return Object.entries(value).reduce(
    (sum, [key, item]) => sum + protobufBytes(item, key) + (isMap ? FRAMING + protobufBytes(key) : 0),
    isMap ? 0 : FRAMING * (1 + UNSET_FIELDS),
  )
}

/** Lists whose items are recorded one by one, and the fields that name an item. Others count as one value. */
const LIST_KEYS: Record<string, string[]> = {
  containers: ['name'],
  initContainers: ['name'],
  env: ['name'],
  volumes: ['name'],
  volumeMounts: ['mountPath'],
  ports: ['containerPort', 'protocol'],
  conditions: ['type'],
  ownerReferences: ['uid'],
  podIPs: ['ip'],
  hostIPs: ['ip'],
}
/** Inside a devfile, which has no schema, every list is one value. */
const UNKEYED = 'devfile'

/** The `fieldsV1` of a managedFields entry. An update also lists each map itself, where an apply does not. */
export function fieldsOf(value: unknown, isUpdate: boolean, field = '', keyed = true): object {
  const self = isUpdate ? [['.', {}]] : []
  if (isRecord(value)) {
    const present = Object.entries(value).filter(([, item]) => item !== undefined)
    const inner = present.map(([key, item]) => [`f:${key}`, fieldsOf(item, isUpdate, key, keyed && key !== UNKEYED)])
    return Object.fromEntries(inner.length > 0 ? [...self, ...inner] : [])
  }
  const keys = keyed && Object.hasOwn(LIST_KEYS, field) ? LIST_KEYS[field] : undefined
  if (!keys || !Array.isArray(value) || !value.every((item) => keys.every((key) => item?.[key]))) return {}
  const items = value.map((item) => [
    `k:${JSON.stringify(item, keys)}`,
    field === 'ownerReferences' ? {} : { '.': {}, ...fieldsOf(item, isUpdate) },
  ])
  return Object.fromEntries([...self, ...items])
}
