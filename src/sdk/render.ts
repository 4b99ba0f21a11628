import { LAST_APPLIED } from './holding.ts'
import type { Hook } from './hook.ts'
import { ObjectSet } from './object-set.ts'
import { isKind, type KubeObject } from './objects.ts'
import { type HookRequest, type HookResponse, toObjectMaps } from './protocol.ts'
import { standIns } from './related.ts'
import { type Answer, sync } from './respond.ts'
import { Stall } from './stall.ts'
import { refuseUnknownFields } from './validation.ts'

const MOST_ROUNDS = 12
const TOP_LEVEL_FIELDS = ['apiVersion', 'kind', 'metadata', 'spec', 'status']

export interface RenderOptions {
  now: Date
  /** Laid over what the base install ships. */
  related?: readonly KubeObject[] | undefined
}

export interface Rendering extends Pick<HookResponse, 'status' | 'children'> {
  /** Why the parent cannot be served. */
  stall?: Stall
}

/** A desired child as it would be observed once the cluster has acted on it. */
function asSettled(hook: Hook, child: KubeObject): KubeObject {
  const kind = hook.behaviour.children.find((rule) => isKind(rule.kind, child))?.kind
  const annotations = { ...child.metadata.annotations, [LAST_APPLIED]: JSON.stringify(child) }
  const settled = { ...child, metadata: { ...child.metadata, annotations }, status: kind?.settledStatus?.(child) }
  return settled
}

/** An existing `OnDelete` child keeps its first form, whatever the hook returns for it later. */
function applied(hook: Hook, desired: readonly KubeObject[], existing: ObjectSet): KubeObject[] {
  const frozen = hook.behaviour.children.filter((rule) => rule.update === 'OnDelete')
  return desired.map((child) => (frozen.some((rule) => isKind(rule.kind, child)) && existing.match(child)) || child)
}

/** Throws a Stall for what `kubectl apply` would refuse as an unknown field. A sync never sees such fields. */
export function refuseTypos({ definition }: Hook['parent'], object: KubeObject): void {
  const unknown = Object.keys(object).find((field) => !TOP_LEVEL_FIELDS.includes(field))
  if (unknown) throw new Stall('UnknownField', `unknown field; known here: ${TOP_LEVEL_FIELDS.join(', ')}`, [unknown])
  refuseUnknownFields(definition.spec, (object as { spec?: unknown }).spec, ['spec'])
}

/** The keeper's UID is a stand-in here. Applied to a cluster, it would have the garbage collector delete the child. */
function withoutOwners({ metadata: { ownerReferences: _, ...metadata }, ...child }: KubeObject): KubeObject {
  const { apiVersion, kind, ...rest } = child
  return { apiVersion, kind, metadata, ...rest }
}

function strict(hook: Hook, parent: KubeObject): Hook {
  const read = (object: KubeObject) => {
    refuseTypos(hook.parent, parent)
    return hook.parent.read(object)
  }
  return { ...hook, parent: { ...hook.parent, read } }
}

export interface Round {
  request: HookRequest
  answer: Answer
  /** What the cluster holds once the answer is applied. */
  children: KubeObject[]
  /** The answer is the same as the one before. */
  atRest: boolean
}

/** The syncs of a new parent, as if every child came up healthy. There are only so many, whether or not it rests. */
export function* rounds(
  hook: Hook,
  parent: KubeObject,
  { now, related = [] }: RenderOptions,
  call = sync,
): Generator<Round> {
  const relatedMaps = toObjectMaps([...standIns(hook), ...related])
  let previous = ''
  let children: KubeObject[] = []
  let status: unknown
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const observed = children.map((child) => asSettled(hook, child))
    const request = { parent: { ...parent, status }, children: toObjectMaps(observed), related: relatedMaps }
    const answer = call(round === 0 ? strict(hook, parent) : hook, request, now)
    children = applied(hook, answer.response.children, new ObjectSet(children))
    const current = JSON.stringify(answer.response)
    yield { request, answer, children, atRest: current === previous }
    previous = current
    status = answer.response.status
  }
}

/** Runs the real sync until nothing changes, as if every child came up healthy, and returns the end state. */
export function render(hook: Hook, parent: KubeObject, options: RenderOptions): Rendering {
  for (const { answer, children, atRest } of rounds(hook, parent, options)) {
    const { response, outcome, thrown, state } = answer
    if (outcome === 'error') throw thrown
    const stall = state?.type === 'Stalled' ? new Stall(state.reason, state.message, state.path) : undefined
    if (stall || atRest) return { status: response.status, children: children.map(withoutOwners), stall }
  }
  throw new Error(`the ${hook.name} hook still changed its answer after ${MOST_ROUNDS} syncs`)
}
