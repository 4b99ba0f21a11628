import {
  CONTROLLER_UID,
  type Condition,
  findCondition,
  type Hook,
  isTerminating,
  type KubeObject,
  type Resource,
} from '../../sdk/index.ts'
import type { Client, Ref } from '../client.ts'
import { ignoring } from '../errors.ts'
import { Event, isRecurring, isTelling } from '../sync-error.ts'
import { inParallel } from '../tenants/collections.ts'

export interface FamilyTree {
  parent: Resource<unknown>
  children: KubeObject[]
  /** Child kinds that the user may not list. */
  hidden: string[]
  /** The latest warning about the parent or a child since the parent began to wait. */
  blocking: Event | undefined
}

/** The namespaces in which to look for a cluster-scoped parent's events: enough for a person, and quick. */
const MOST_NAMESPACES = 20

/** One word or two for how a child is doing, whatever its kind. */
export function stateOf(child: KubeObject): string {
  if (isTerminating(child)) return 'Terminating'
  const { status = {} } = child as { status?: { phase?: string; conditions?: Condition[] } }
  const holding = (status.conditions ?? []).filter((condition) => condition.status === 'True').map(({ type }) => type)
  if (status.phase === 'Running' && !holding.includes('Ready')) return 'Running, not ready'
  return status.phase ?? (holding.join(', ') || 'Present')
}

async function blockingEvent(client: Client, parent: Resource<unknown>, children: KubeObject[]) {
  const family = [parent, ...children]
  const uids = new Set(family.map(({ metadata }) => metadata.uid))
  // The events of a cluster-scoped object are kept in `default`.
  const namespaces = [...new Set(family.map(({ metadata }) => metadata.namespace ?? 'default'))].slice(
    0,
    MOST_NAMESPACES,
  )
  const warnings = await inParallel(namespaces, (namespace) =>
    client.list(Event, { namespace, fieldSelector: 'type=Warning' }).catch(ignoring(403)),
  )
  const { status, lastTransitionTime = '', observedGeneration } = findCondition(parent.status, 'Ready') ?? {}
  const isSettled = status === 'True' && observedGeneration === parent.metadata.generation
  const time = (event: Event) => event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? ''
  // A Ready parent is blocked only by an error that is still recurring.
  const isCurrent = (event: Event) =>
    isSettled ? isRecurring(event, new Date()) : Date.parse(time(event)) >= (Date.parse(lastTransitionTime) || 0)
  return warnings
    .flatMap((events) => events ?? [])
    .filter((event) => uids.has(event.involvedObject.uid) && isTelling(event) && isCurrent(event))
    .sort((a, b) => time(a).localeCompare(time(b)))
    .at(-1)
}

export async function familyTree(client: Client, hook: Hook, ref: Ref): Promise<FamilyTree> {
  const parent = await client.get(hook.parent, ref)
  const selectors = { namespace: parent.metadata.namespace, labelSelector: `${CONTROLLER_UID}=${parent.metadata.uid}` }
  const kinds = hook.behaviour.children.map(({ kind }) => kind)
  const lists = await inParallel(kinds, (kind) => client.list(kind, selectors).catch(ignoring(403)))
  const children = lists.flatMap((list) => list ?? [])
  const hidden = kinds.filter((_, index) => !lists[index]).map(({ plural }) => plural)
  return { parent, children, hidden, blocking: await blockingEvent(client, parent, children) }
}
