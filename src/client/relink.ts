import { CONTROLLER_UID } from '../sdk/holding.ts'
import type { Hook } from '../sdk/hook.ts'
import { controllerOf } from '../sdk/keeping.ts'
import { describe, isKind, isTerminating, type KubeObject } from '../sdk/objects.ts'
import type { Client } from './client.ts'

/**
 * Labels an existing object for a live parent, after which Metacontroller adopts it under either apply strategy.
 * Admission lets only administrators set the hook's label, so a member can relink only what has it already.
 */
export async function relink<T extends KubeObject>(client: Client, hook: Hook, parent: KubeObject, object: T) {
  const kind = hook.behaviour.children.find((child) => isKind(child.kind, object))?.kind
  if (!kind) throw new Error(`a ${hook.parent.kind} cannot own a ${object.kind}`)
  const { name, uid } = parent.metadata
  if (!uid) throw new Error(`${describe(parent)} does not exist yet`)
  const leaving = [parent, object].find(isTerminating)
  if (leaving) throw new Error(`${describe(leaving)} is being deleted`)
  const owner = controllerOf(object)
  if (owner?.uid === uid) return object
  if (owner) throw new Error(`${describe(object)} still belongs to ${owner.kind} ${owner.name}`)
  // The version makes sure that the object is still the ownerless one that was judged here.
  const { resourceVersion } = object.metadata
  const patch = { metadata: { resourceVersion, labels: { [hook.label]: name, [CONTROLLER_UID]: uid } } }
  return (await client.patch(kind, object.metadata, patch)) as T
}
