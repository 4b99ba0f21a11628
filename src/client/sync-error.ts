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

/** Metacontroller doubles its pause after each failure, from 5 ms to about 17 minutes. */
export const LONGEST_RETRY_MS = 20 * 60_000

/** True for a SyncError that has repeated, and whose next repeat is not yet overdue. */
export function isRecurring({ reason, count = 1, lastTimestamp = '' }: Event, now: Date): boolean {
  const pause = Math.min(LONGEST_RETRY_MS, 60_000 + 10 * 2 ** count)
  return reason === 'SyncError' && count > 3 && now.getTime() - Date.parse(lastTimestamp) < pause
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
