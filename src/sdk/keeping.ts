import type { OwnerReference } from 'kubernetes-types/meta/v1.js'
import { PriorityClass } from './kinds.ts'
import type { KubeObject } from './objects.ts'

/** A built-in object that cannot be deleted. While it is a second owner, the garbage collector leaves a child alone. */
export const KEEPER_NAME = 'system-cluster-critical'

export function keeperReference(uid: string): OwnerReference {
  return { apiVersion: PriorityClass.apiVersion, kind: PriorityClass.kind, name: KEEPER_NAME, uid }
}

export function keeperOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find(({ kind, name }) => kind === PriorityClass.kind && name === KEEPER_NAME)
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller)
}
