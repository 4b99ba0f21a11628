import {
  CONTROLLER_UID,
  type Hook,
  isKind,
  KEEPER_NAME,
  type KubeObject,
  LAST_APPLIED,
  PriorityClass,
  typeOf,
} from '../sdk/index.ts'
import { additionsTo, UID } from './admitted.ts'
import { fieldsOf, jsonBytes, protobufBytes } from './encoding.ts'

export type Strategy = 'server-side-apply' | 'dynamic-apply'

const TIME = '2027-01-01T00:00:00Z'
const ENTRY = { manager: 'metacontroller', operation: 'Update', apiVersion: 'v1', time: TIME, fieldsType: 'FieldsV1' }

function keyBytes({ kind, metadata: { name, namespace = '' } }: KubeObject): number {
  return `/registry/${kind}s/${namespace}/${name}`.length
}

/** An object's identity is not among the fields that anyone manages. */
function managed({
  apiVersion: _v,
  kind: _k,
  metadata: { name: _n, namespace: _s, ...metadata },
  ...rest
}: KubeObject) {
  return { metadata, ...rest }
}

function entryBytes(fields: object, isUpdate: boolean): number {
  return protobufBytes(ENTRY) + jsonBytes(fieldsOf(fields, isUpdate))
}

/** The key and value of a parent, which its author and Metacontroller both write. */
export function parentBytes(hook: Hook, parent: KubeObject, status: object): number {
  const finalizers = [`metacontroller.io/compositecontroller-${hook.installName}`]
  const managedFields = [managed(parent), { metadata: { finalizers } }, { status }].map((fields) => ({
    ...ENTRY,
    apiVersion: parent.apiVersion,
    fieldsV1: fieldsOf(fields, true),
  }))
  const metadata = { ...parent.metadata, uid: UID, creationTimestamp: TIME, generation: 1, finalizers, managedFields }
  return keyBytes(parent) + jsonBytes({ ...parent, metadata, status })
}

/** The key and value of a child. `admitted` is the rendered child with the API server's defaults. */
export function childBytes(hook: Hook, child: KubeObject, admitted: KubeObject, strategy: Strategy): number {
  const keeper = { ...typeOf(PriorityClass), name: KEEPER_NAME, uid: UID.replace('0', '1') }
  const kept = hook.behaviour.children.some((rule) => rule.keep && isKind(rule.kind, child))
  const owner = { ...typeOf(hook.parent), name: child.metadata.labels?.[hook.label] ?? '', uid: UID, controller: true }
  const labels = { ...child.metadata.labels, [CONTROLLER_UID]: UID }
  const sent = { ...child, metadata: { ...child.metadata, labels, ownerReferences: kept ? [keeper] : undefined } }
  const isUpdate = strategy === 'dynamic-apply'
  const annotations = { ...child.metadata.annotations, ...(isUpdate && { [LAST_APPLIED]: JSON.stringify(sent) }) }
  const metadata = { ...sent.metadata, annotations, ownerReferences: kept ? [keeper, owner] : [owner] }
  return (
    keyBytes(child) +
    protobufBytes({ ...admitted, metadata: { ...metadata, uid: UID, creationTimestamp: TIME } }) +
    entryBytes(managed({ ...(isUpdate ? admitted : child), metadata }), isUpdate) +
    additionsTo(admitted).reduce((sum, part) => sum + protobufBytes(part) + entryBytes(part, true), 0)
  )
}
