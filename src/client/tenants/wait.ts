import type { Kind, KubeObject } from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { watch } from '../watch.ts'

export interface WaitOptions {
  signal: AbortSignal
  labelSelector?: string
}

/** One watch for any number of objects of a kind. Returns, as last seen, those that were neither done nor gone in time. */
export async function waitForAll<T extends KubeObject>(
  client: Client,
  kind: Kind<T>,
  objects: readonly T[],
  isDone: (object: T) => boolean,
  { signal, labelSelector }: WaitOptions,
): Promise<T[]> {
  const [first] = objects
  if (!first) return []
  const pending = new Map(objects.map((object) => [object.metadata.uid as string, object]))
  const { name, namespace } = first.metadata
  const selectors = {
    labelSelector,
    namespace: objects.every(({ metadata }) => metadata.namespace === namespace) ? namespace : undefined,
    fieldSelector: objects.length === 1 ? `metadata.name=${name}` : undefined,
  }
  let latest: ReadonlyMap<string, T> = pending
  const remains = (uid: string) => latest.has(uid) && !isDone(latest.get(uid) as T)
  for await (latest of watch(client, kind, selectors, signal)) {
    // Stopping at the first that remains keeps each event cheap.
    for (const uid of pending.keys()) {
      if (remains(uid)) break
      pending.delete(uid)
    }
    if (pending.size === 0) break
  }
  return [...pending.keys()].filter(remains).map((uid) => latest.get(uid) as T)
}
