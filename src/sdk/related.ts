import type { Hook } from './hook.ts'
import { ObjectSet } from './object-set.ts'
import { describe, isTerminating, type KubeObject } from './objects.ts'
import { oncePer } from './once-per.ts'
import { type CustomizeResponse, type HookRequest, objectsIn } from './protocol.ts'
import { Stall } from './stall.ts'

/** The API server starts to enforce a policy up to a second after storing it, and its timestamp is rounded down. */
export const POLICY_WARM_UP_SECONDS = 3

const createdAt = oncePer(({ metadata }: KubeObject) => Date.parse(metadata.creationTimestamp ?? ''))

function isWarmingUp(object: KubeObject, now: Date): boolean {
  // Either way round, so that a clock that is far behind the API server's does not block every parent.
  return Math.abs(now.getTime() - createdAt(object)) < POLICY_WARM_UP_SECONDS * 1000
}

export function missingPrerequisites(hook: Hook, related: ObjectSet, now: Date): string[] {
  const missing: string[] = []
  for (const { kind, names } of hook.prerequisites) {
    for (const name of names) {
      const object = related.get(kind, name)
      if (!object || isWarmingUp(object, now)) missing.push(describe({ kind: kind.kind, metadata: { name } }))
    }
  }
  return missing
}

/** The related objects of a cluster that has only the base install. */
export function standIns(hook: Hook): KubeObject[] {
  const uid = '00000000-0000-0000-0000-000000000000'
  return [
    ...hook.prerequisites.flatMap(({ kind: { apiVersion, kind }, names }) =>
      names.map((name) => ({ apiVersion, kind, metadata: { name, uid } })),
    ),
    ...(hook.behaviour.related ?? []).flatMap(({ kind }) => kind.shipped ?? []),
  ]
}

export function relatedObjects(hook: Hook, { parent, related }: HookRequest): ObjectSet {
  return new ObjectSet(related === undefined ? standIns(hook) : objectsIn(related), parent.metadata.namespace)
}

function selections(hook: Hook, parent: KubeObject) {
  // A related kind whose CRD is gone fails the sync before the hook is called, and the parent could never be deleted.
  const rules = (hook.behaviour.related ?? []).filter((rule) => rule.whileDeleting || !isTerminating(parent))
  try {
    const valid = hook.parent.read(parent)
    return rules.flatMap((rule) => {
      const selection = rule.select(valid)
      // To Metacontroller, an empty list of names means every object.
      return selection && selection.names?.length !== 0 ? [{ kind: rule.kind, ...selection }] : []
    })
  } catch (error) {
    // The sync that follows reports the cause in the parent's status.
    if (error instanceof Stall) return []
    throw error
  }
}

export function customize(hook: Hook, parent: KubeObject): CustomizeResponse {
  const wanted = [...hook.prerequisites, ...selections(hook, parent)]
  return {
    relatedResources: wanted.map(({ kind, ...selection }) => ({
      apiVersion: kind.apiVersion,
      resource: kind.plural,
      ...selection,
    })),
  }
}
