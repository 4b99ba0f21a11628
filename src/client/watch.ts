import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Kind, KubeObject } from '../sdk/objects.ts'
import { type Client, pathOf, type Ref, type Selectors } from './client.ts'
import { ApiError, isApiError } from './errors.ts'

const MOST_FAILURES = 10

/**
 * Yields all the objects that match: at once, and again after each change. It lists afresh whenever the stream ends or
 * breaks, and ends quietly when the signal aborts.
 */
export async function* watch<T extends KubeObject>(
  client: Client,
  kind: Kind<T>,
  selectors: Selectors,
  signal?: AbortSignal,
): AsyncGenerator<ReadonlyMap<string, T>> {
  let failures = MOST_FAILURES
  while (!signal?.aborted) {
    try {
      for await (const objects of listAndFollow(client, kind, selectors, signal)) {
        failures = 0
        yield objects
      }
    } catch (error) {
      if (signal?.aborted) return
      if (isApiError(error, 400, 401, 403, 404) || ++failures > MOST_FAILURES) throw error
    }
    await sleep(250 * (failures + 1), null, { signal }).catch(() => {})
  }
}

async function* listAndFollow<T extends KubeObject>(
  client: Client,
  kind: Kind<T>,
  selectors: Selectors,
  signal?: AbortSignal,
): AsyncGenerator<ReadonlyMap<string, T>> {
  const { items, resourceVersion } = await client.snapshot(kind, selectors, signal)
  const objects = new Map(items.map((object) => [object.metadata.uid as string, object]))
  yield objects
  const { namespace, ...query } = selectors
  const path = pathOf(kind, { namespace })
  const stream = await client.stream({ path, query: { ...query, watch: true, resourceVersion }, signal, endless: true })
  try {
    for await (const line of createInterface({ input: stream })) {
      const { type, object } = JSON.parse(line)
      if (type === 'ERROR') throw new ApiError(object.code, path, object)
      if (type === 'DELETED') objects.delete(object.metadata.uid)
      else objects.set(object.metadata.uid, object)
      yield objects
    }
  } finally {
    // Closing a response early reports an error, and readline would pass it on to no listener.
    stream.removeAllListeners('error').destroy()
  }
}

/** Yields one object now and after each change, and undefined while it does not exist. */
export async function* watchOne<T extends KubeObject>(
  client: Client,
  kind: Kind<T>,
  { name, namespace }: Ref,
  signal?: AbortSignal,
): AsyncGenerator<T | undefined> {
  for await (const objects of watch(client, kind, { namespace, fieldSelector: `metadata.name=${name}` }, signal)) {
    yield objects.values().next().value
  }
}
