import {
  type ChildRule,
  CONTROLLER_UID,
  controllerOf,
  describe,
  type Hook,
  isTerminating,
  type KubeObject,
} from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { ignoring, isApiError } from '../errors.ts'
import { relink } from '../relink.ts'
import { groupBy, inParallel } from './collections.ts'
import { waitForAll } from './wait.ts'

/** An object, and the parent that it is to belong to. */
export interface Link {
  hook: Hook
  rule: ChildRule
  parent: KubeObject
  object: KubeObject
}

export function isLinked({ parent, object }: Pick<Link, 'parent' | 'object'>): boolean {
  const { uid } = parent.metadata
  return controllerOf(object)?.uid === uid && object.metadata.labels?.[CONTROLLER_UID] === uid
}

export interface Scope {
  /** Matches the values of the hook's label. The default is any. */
  labelled?: string[]
  namespace?: string
}

/** Every object of the hook's child kinds that carries its label: one list for each kind. */
export async function labelledChildren(client: Client, hook: Hook, { labelled, namespace }: Scope = {}) {
  const labelSelector = labelled ? `${hook.label} in (${labelled.join(',')})` : hook.label
  const lists = await inParallel(hook.behaviour.children, async (rule) =>
    (await client.list(rule.kind, { labelSelector, namespace })).map((object) => ({ rule, object })),
  )
  return lists.flat().filter(({ object }) => !isTerminating(object))
}

/** Pairs each labelled object that has lost its link with the live parent that its label names. */
export async function lostLinks(client: Client, hook: Hook, scope: Scope = {}): Promise<Link[]> {
  const key = (name: string | undefined, { metadata }: KubeObject) =>
    `${hook.parent.namespaced ? metadata.namespace : ''}/${name}`
  const listing = client.list(hook.parent, { namespace: scope.namespace })
  const all = await (hook.behaviour.optional ? listing.catch(ignoring(404)) : listing)
  const live = (all ?? []).filter((each) => !isTerminating(each))
  if (live.length === 0) return []
  const parents = new Map(live.map((parent) => [key(parent.metadata.name, parent), parent]))
  return (await labelledChildren(client, hook, scope)).flatMap(({ rule, object }) => {
    const parent = parents.get(key(object.metadata.labels?.[hook.label], object))
    return parent && !isLinked({ parent, object }) ? [{ hook, rule, parent, object }] : []
  })
}

/**
 * A hook that saw a Namespace before its quota would write a new slice over it, and one that saw a binding or pod before
 * what it rests on would delete it. So what holds data goes first, from the inside out, and grants go last.
 */
function stageOf({ rule }: Link): number {
  if (rule.keep) return rule.kind.namespaced ? 0 : 1
  return rule.grants ? 3 : 2
}

const MOST_CONFLICTS = 5

/** Undefined when the object has gone. Metacontroller and status writers may be changing it meanwhile. */
async function label(client: Client, link: Link, conflicts = 0): Promise<KubeObject | undefined> {
  const { hook, rule, parent, object } = link
  try {
    return await relink(client, hook, parent, object)
  } catch (error) {
    if (isApiError(error, 404)) return undefined
    if (!isApiError(error, 409) || conflicts === MOST_CONFLICTS) throw error
  }
  const fresh = await client.find(rule.kind, object.metadata)
  if (!fresh || isLinked({ parent, object: fresh })) return fresh
  const owner = (each: KubeObject) => `${each.metadata.uid} ${each.metadata.labels?.[hook.label]}`
  if (owner(fresh) !== owner(object)) throw new Error('it was replaced or relabelled after the preview')
  return label(client, { ...link, object: fresh }, conflicts + 1)
}

export interface Failure {
  parent: KubeObject
  message: string
}

async function linkKind(client: Client, links: Link[], signal: AbortSignal): Promise<Failure[]> {
  const { rule, hook } = links[0] as Link
  const failures: Failure[] = []
  const fail = ({ parent, object }: Link, cause: string) =>
    void failures.push({ parent, message: `${describe(object)}: ${cause}` })
  const byUid = new Map<string | undefined, Link>()
  await inParallel(links, async (link) => {
    const object = await label(client, link).catch((error) => fail(link, error.message))
    if (object) byUid.set(object.metadata.uid, { ...link, object })
  })
  if (client.options.dryRun) return failures
  const linkOf = (object: KubeObject) => byUid.get(object.metadata.uid) as Link
  const taken = (object: KubeObject) => isLinked({ parent: linkOf(object).parent, object })
  const objects = [...byUid.values()].map(({ object }) => object)
  for (const late of await waitForAll(client, rule.kind, objects, taken, { signal, labelSelector: hook.label })) {
    fail(linkOf(late), 'it is labelled, but Metacontroller has not taken it; is Metacontroller running?')
  }
  return failures
}

/** Labels the objects and waits until Metacontroller has taken them. A failure stops only its own parent's later stages. */
export async function linkAll(client: Client, links: readonly Link[], signal: AbortSignal): Promise<Failure[]> {
  const failures: Failure[] = []
  for (const [, stage] of [...groupBy(links, stageOf)].sort(([a], [b]) => a - b)) {
    const failed = new Set(failures.map(({ parent }) => parent.metadata.uid))
    const going = stage.filter(({ parent }) => !failed.has(parent.metadata.uid))
    const byKind = [...groupBy(going, ({ rule }) => rule).values()]
    failures.push(...(await Promise.all(byKind.map((sameKind) => linkKind(client, sameKind, signal)))).flat())
  }
  return failures
}
