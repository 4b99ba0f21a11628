import { describe, isTerminating, type Pod, ready, reconciling, type State, stalled } from 'leasehold/sdk'
import type { ClassSpec } from './class.ts'
import type { Problem } from './layout.ts'
import { ANNOTATIONS, type Intent } from './lifecycle.ts'
import { conditionOf, healthOf, isInUse } from './pod-health.ts'
import type { Phase, Workspace } from './schema.ts'

/** A child that is not there by then was refused: a hook is never told so. */
const REFUSED_AFTER_SECONDS = 5
const FIRST_RETRY_SECONDS = 5
const LONGEST_RETRY_SECONDS = 300
/** A pod that lasted this long starts the backoff afresh. */
const STABLE_SECONDS = 600

export interface Progress {
  phase: Phase
  state: State
  /** Leave the observed pod out, so that the next sync makes a new one. */
  replace?: boolean
  problems?: Problem[]
  retries?: number
  resyncAfterSeconds?: number
}

export interface Situation {
  workspace: Workspace
  class: ClassSpec
  intent: Intent
  /** The pod differs from the one that would be made now. */
  outdated: boolean
  now: Date
}

/** Zero for a time that is missing or in the future. */
function secondsSince(time: string | undefined, now: Date): number {
  return Math.max(0, (now.getTime() - Date.parse(time ?? '')) / 1000) || 0
}

/** The first steps share one status, because each different one is a write. */
function creating({ metadata: { name } }: Workspace): State {
  return reconciling('Starting', `waiting for Pod ${name} and its claim`)
}

/** While the claim or the pod is asked for and not yet observed. */
export function awaiting(child: Parameters<typeof describe>[0], { workspace, now }: Situation): Progress {
  const { phase, since, retries } = workspace.status ?? {}
  const waited = phase === 'Starting' ? secondsSince(since, now) : 0
  if (waited < REFUSED_AFTER_SECONDS) {
    return { phase: 'Starting', state: creating(workspace), retries, resyncAfterSeconds: REFUSED_AFTER_SECONDS + 1 }
  }
  const ofPod = child.kind === 'Pod' ? 'over the limit on running workspaces, in a frozen tenant, ' : ''
  const message = `waiting for ${describe(child)}, which may be over quota, ${ofPod}against a policy or in another's hands; the SyncError event says which`
  return {
    phase: 'Starting',
    state: reconciling(child.kind === 'Pod' ? 'PodRefused' : 'ClaimRefused', message),
    retries,
  }
}

function retriesOf(pod: Pod): number | undefined {
  const retries = Number(pod.metadata.annotations?.[ANNOTATIONS.retries])
  return Number.isSafeInteger(retries) && retries > 0 ? retries : undefined
}

/** An evicted pod stays while it is listed, which times the backoff. Status carries the count to the next pod. */
function ended(pod: Pod, { now }: Situation): Progress {
  const { creationTimestamp } = pod.metadata
  const sinceEnd = secondsSince(conditionOf(pod, 'Ready')?.lastTransitionTime ?? creationTimestamp, now)
  const earlier = secondsSince(creationTimestamp, now) - sinceEnd > STABLE_SECONDS ? 0 : (retriesOf(pod) ?? 0)
  const delay = Math.min(FIRST_RETRY_SECONDS * 2 ** earlier, LONGEST_RETRY_SECONDS)
  const cause = pod.status?.message ?? pod.status?.reason ?? 'its containers ended'
  const state = reconciling('Evicted', `the pod was lost, and a new one follows after ${delay} s: ${cause}`)
  const next = sinceEnd >= delay ? { replace: true } : { resyncAfterSeconds: Math.ceil(delay - sinceEnd) }
  return { phase: 'Failed', state, retries: earlier + 1, ...next }
}

function waiting(pod: Pod, step: Problem | undefined, { workspace, now, class: { timeouts } }: Situation): Progress {
  const state = step ? reconciling(step.reason, step.message) : creating(workspace)
  const waited = secondsSince(conditionOf(pod, 'Ready')?.lastTransitionTime ?? pod.metadata.creationTimestamp, now)
  if (waited < timeouts.startSeconds) return { phase: 'Starting', state }
  // The pod stays: it keeps its logs, and may yet come up.
  return {
    phase: 'Failed',
    state: stalled('StartTimeout', `not ready after ${timeouts.startSeconds} s: ${state.message}`),
  }
}

function byHealth(pod: Pod, situation: Situation): Progress {
  const health = healthOf(pod)
  if (health.is === 'waiting') return waiting(pod, health.step, situation)
  if (health.is === 'broken') {
    const { problem } = health
    return {
      phase: 'Failed',
      state: stalled(problem.reason, problem.message),
      problems: problem.output ? [problem] : undefined,
    }
  }
  const [first] = health.problems
  return {
    phase: 'Running',
    state: ready(first?.message, first?.reason ?? 'Running'),
    problems: first && health.problems,
  }
}

/** The restart request that the next pod will answer. */
export function restartOf({ request, overruled, dropped }: Intent): string | undefined {
  return request?.action === 'restart' && !overruled && !dropped ? request.at : undefined
}

export function awaitsRestart(pod: Pod, intent: Intent): boolean {
  const restart = restartOf(intent)
  return restart !== undefined && restart !== pod.metadata.annotations?.[ANNOTATIONS.restart]
}

/** Where a workspace that should run stands, given its pod. */
export function progressOf(pod: Pod, situation: Situation): Progress {
  const retries = situation.workspace.status?.retries
  const state = reconciling('Restarting', `waiting for ${describe(pod)} to end`)
  if (isTerminating(pod)) return { phase: 'Stopping', state, replace: true, retries }
  if (awaitsRestart(pod, situation.intent)) return { phase: 'Stopping', state, replace: true }
  if (pod.status?.phase === 'Failed' || pod.status?.phase === 'Succeeded') return ended(pod, situation)
  const progress = byHealth(pod, situation)
  // Nobody works in a pod that cannot start, so a corrected devfile or class need not wait.
  if (progress.phase === 'Failed' && situation.outdated && !isInUse(pod))
    return { phase: 'Stopping', state, replace: true }
  return { ...progress, retries: retriesOf(pod) }
}
