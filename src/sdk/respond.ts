import { conditionsFor, findCondition, reconciling, type State, stalled } from './conditions.ts'
import type { Resource } from './custom-kind.ts'
import { Family } from './family.ts'
import type { FinalizeResult, Hook } from './hook.ts'
import { KEEPER_NAME } from './keeping.ts'
import { DNS_LABEL_PATTERN } from './names.ts'
import type { ObjectSet } from './object-set.ts'
import { describe, isTerminating, type KubeObject, listSome, merged } from './objects.ts'
import type { HookRequest, HookResponse } from './protocol.ts'
import { missingPrerequisites, POLICY_WARM_UP_SECONDS, relatedObjects } from './related.ts'
import { Stall } from './stall.ts'
import { isRecord } from './validation.ts'

/** No event follows a refused child, or the exit of an object that had taken its name. */
const WAITING_RESYNC_SECONDS = 15
const FAILED_RESYNC_SECONDS = 60
const PARENT_NAME = new RegExp(DNS_LABEL_PATTERN)

export interface Answer {
  response: HookResponse
  outcome: 'ready' | 'reconciling' | 'resting' | 'stalled' | 'error' | 'finalizing' | 'finalized'
  /** What the hook threw: a Stall, or a fault in its code. */
  thrown?: unknown
  /** Where a sync left the parent. */
  state?: State
}

interface Call {
  hook: Hook
  parent: Resource<unknown>
  family: Family
  related: ObjectSet
  now: Date
}

function begin(hook: Hook, request: HookRequest, now: Date): Call {
  const { metadata } = request.parent
  const namespace = hook.parent.namespaced ? metadata.namespace || 'default' : undefined
  const parent =
    namespace === metadata.namespace ? request.parent : { ...request.parent, metadata: { ...metadata, namespace } }
  const placed = { ...request, parent }
  const related = relatedObjects(hook, placed)
  return { hook, parent: parent as Resource<unknown>, family: new Family(hook, placed, related), related, now }
}

function readParent({ hook, parent, family }: Call): Resource<unknown> {
  const { name } = parent.metadata
  // The name becomes a label value, and dynamic-apply would merge two owners of one name.
  if (name.length > 63 || !PARENT_NAME.test(name) || name === KEEPER_NAME) {
    const detail = `must be at most 63 lower-case letters, digits and inner hyphens, and not ${KEEPER_NAME}`
    throw new Stall('InvalidName', detail, ['metadata', 'name'])
  }
  const valid = hook.parent.read(parent)
  family.waived = hook.behaviour.waivesKeeping?.(valid) ?? false
  return valid
}

function statusOf({ parent, now }: Call, state: State, fields: unknown): HookResponse['status'] {
  const generation = parent.metadata.generation ?? 1
  const conditions = conditionsFor(state, parent.status, generation, now)
  return merged(fields as Record<string, unknown>, { conditions, observedGeneration: generation })
}

function overPrevious({ parent }: Call, fields: unknown): object {
  return { ...(isRecord(parent.status) ? parent.status : {}), ...(fields as object) }
}

/** If `onStall` throws as well, so does this: an error status changes nothing, and a guess might. */
function holdEverything(call: Call): { children: KubeObject[]; status: unknown } {
  const { hook, parent, family, now } = call
  const { children = [], status } = hook.behaviour.onStall?.({ parent, observed: family.observed, now }) ?? {}
  return { children: family.assemble({ children, holdAll: true, existingOnly: true }), status }
}

function failed(call: Call, thrown: unknown): Answer {
  const { children, status } = holdEverything(call)
  const expected = thrown instanceof Stall
  const state = expected
    ? stalled(thrown.reason, thrown.detail, thrown.path)
    : stalled('HookError', `the hook failed: ${thrown}`)
  const response: HookResponse = { status: statusOf(call, state, overPrevious(call, status)), children }
  if (!expected) response.resyncAfterSeconds = FAILED_RESYNC_SECONDS
  return { response, outcome: expected ? 'stalled' : 'error', thrown, state }
}

const OUTCOMES = { Ready: 'ready', Reconciling: 'reconciling', Resting: 'resting', Stalled: 'stalled' } as const

function synced(call: Call): Answer {
  const { hook, family, related, now } = call
  const result = hook.behaviour.sync({ parent: readParent(call), observed: family.observed, related, now })
  const missing = missingPrerequisites(hook, related, now)
  const holdAll = result.state.type === 'Stalled'
  const { children, discard } = result
  const assembled = family.assemble({ children, discard, holdAll, existingOnly: missing.length > 0 })
  const gated = missing.length > 0 && !holdAll
  const state = gated ? reconciling('WaitingForPolicies', `waiting for ${listSome(missing)}`) : result.state
  const response: HookResponse = { status: statusOf(call, state, result.status), children: assembled }
  const resync = Math.min(
    result.resyncAfterSeconds ?? Number.POSITIVE_INFINITY,
    state.type === 'Reconciling' ? WAITING_RESYNC_SECONDS : Number.POSITIVE_INFINITY,
    missing.length > 0 ? POLICY_WARM_UP_SECONDS : Number.POSITIVE_INFINITY,
  )
  if (Number.isFinite(resync)) response.resyncAfterSeconds = resync
  return { response, outcome: OUTCOMES[state.type], state }
}

/** The parent no longer matches this controller's selector. Its children are applied as returned, so hold them all. */
function handedOver(call: Call): Answer {
  readParentIfValid(call)
  const { children } = holdEverything(call)
  const status = findCondition(call.parent.status, 'Ready')
    ? (call.parent.status as HookResponse['status'])
    : statusOf(call, reconciling('HandedOver', 'waiting for another instance'), undefined)
  return { response: { status, children, finalized: true }, outcome: 'finalized' }
}

function readParentIfValid(call: Call): Resource<unknown> | undefined {
  try {
    return readParent(call)
  } catch (error) {
    if (error instanceof Stall) return undefined
    throw error
  }
}

function deleted(call: Call): Answer {
  const { hook, family, related, now } = call
  // A spec that cannot be read must not make its parent impossible to delete.
  const parent = readParentIfValid(call)
  const result: FinalizeResult<unknown> =
    (parent && hook.behaviour.finalize?.({ parent, observed: family.observed, related, now })) ?? {}
  const children = family.assemble({ children: result.children ?? [], discard: result.discard })
  // Children in a response that says "finalized" are never applied, so only what is observed counts.
  const awaited = new Set([...(result.children ?? []), ...family.unfinished(children)].map(describe))
  const finalized = awaited.size === 0 && result.waitingFor === undefined
  const state = reconciling('Finalizing', finalized ? '' : `waiting for ${result.waitingFor ?? listSome([...awaited])}`)
  const response: HookResponse = {
    status: statusOf(call, state, overPrevious(call, result.status)),
    children,
    finalized,
  }
  if (!finalized) response.resyncAfterSeconds = WAITING_RESYNC_SECONDS
  return { response, outcome: finalized ? 'finalized' : 'finalizing' }
}

function guarded(call: Call, step: (call: Call) => Answer): Answer {
  try {
    return step(call)
  } catch (thrown) {
    return failed(call, thrown)
  }
}

export function sync(hook: Hook, request: HookRequest, now: Date): Answer {
  return guarded(begin(hook, request, now), synced)
}

export function finalize(hook: Hook, request: HookRequest, now: Date): Answer {
  return guarded(begin(hook, request, now), isTerminating(request.parent) ? deleted : handedOver)
}
