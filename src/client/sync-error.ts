import type * as Core from 'kubernetes-types/core/v1.js'
import type { Kind, KubeObject, Stored } from '../sdk/objects.ts'
import type { Client } from './client.ts'
import { ignoring } from './errors.ts'

export type Event = Stored<Core.Event>
export const Event: Kind<Event> = { apiVersion: 'v1', kind: 'Event', plural: 'events', namespaced: true }

/** A conflict is only Metacontroller's cache catching up. */
export function isTelling({ message }: Event): boolean {
  return !message?.includes('object has been modified')
}

/** Why Metacontroller last failed to apply a parent's children, which a hook never hears. `since` is RFC 3339. */
export async function lastSyncError(client: Client, parent: KubeObject, since = ''): Promise<string | undefined> {
  // The events of a cluster-scoped object are kept in `default`.
  const { namespace = 'default', uid } = parent.metadata
  const fieldSelector = `involvedObject.uid=${uid},reason=SyncError`
  const events = (await client.list(Event, { namespace, fieldSelector }).catch(ignoring(403))) ?? []
  const time = (event: Event) => event.lastTimestamp ?? ''
  const telling = events.filter((event) => time(event) >= since && isTelling(event))
  return telling.sort((a, b) => time(a).localeCompare(time(b))).at(-1)?.message
}
