import { type Pod, timestamp } from 'leasehold/sdk'
import type { ClassSpec } from './class.ts'
import { AGENT_CONTAINER, STOP_AT } from './layout.ts'
import { DEADLINE_MARGIN_SECONDS, NO_DEADLINE } from './pod.ts'
import { conditionOf, isInUse, saysIdle } from './pod-health.ts'
import type { WorkspaceStatus } from './schema.ts'
import type { StopReason } from './stop-stamp.ts'

// The limits are read from fields of the pod that nobody can raise, so they need no class, devfile or status.

const NEVER = Number.POSITIVE_INFINITY

export interface Due {
  /** Why the pod must go now. */
  reason?: StopReason
  nextStop?: WorkspaceStatus['nextStop']
  resyncAfterSeconds?: number
}

function runTimeEnd({ metadata, spec }: Pod): number {
  const seconds = spec?.activeDeadlineSeconds ?? NO_DEADLINE
  if (seconds === NO_DEADLINE) return NEVER
  return Date.parse(metadata.creationTimestamp ?? '') + (seconds - DEADLINE_MARGIN_SECONDS) * 1000 || NEVER
}

function scheduledStop({ spec }: Pod): number {
  const agent = spec?.containers.find(({ name }) => name === AGENT_CONTAINER)
  const time = agent?.env?.find(({ name }) => name === STOP_AT)?.value
  return (time && Date.parse(time)) || NEVER
}

export function secondsUntil(time: number, now: Date): number {
  return Math.ceil((time - now.getTime()) / 1000)
}

/** When to give up on a pod in which nothing of the user's runs. Its agent, if it has one, waits for ever. */
function abandonedAt(pod: Pod, classOf: () => ClassSpec): number {
  if (isInUse(pod)) return NEVER
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {}
  const statuses = [...initContainerStatuses, ...containerStatuses]
  if (statuses.some(({ name, state }) => state?.running && name !== AGENT_CONTAINER)) return NEVER
  const { idle, timeouts } = classOf()
  const since = Date.parse(conditionOf(pod, 'Ready')?.lastTransitionTime ?? pod.metadata.creationTimestamp ?? '')
  return (idle.seconds > 0 && since + (timeouts.startSeconds + idle.seconds) * 1000) || NEVER
}

export const sooner = (a: number | undefined, b: number | undefined) => (a && b ? Math.min(a, b) : (a ?? b))

export function dueOrAbandoned(pod: Pod, classOf: () => ClassSpec, now: Date): Due {
  const due = dueOf(pod, now)
  const abandoned = due.reason ? NEVER : abandonedAt(pod, classOf)
  if (abandoned === NEVER) return due
  if (abandoned <= now.getTime()) return { reason: 'Idle' }
  return { nextStop: due.nextStop, resyncAfterSeconds: sooner(due.resyncAfterSeconds, secondsUntil(abandoned, now)) }
}

export function dueOf(pod: Pod, now: Date): Due {
  const [end, scheduled, time] = [runTimeEnd(pod), scheduledStop(pod), now.getTime()]
  if (end <= time) return { reason: 'MaxRunTime' }
  if (saysIdle(pod, now)) return { reason: scheduled <= time ? 'Scheduled' : 'Idle' }
  // In a pod that works, the agent waits for a quiet moment and then says so.
  if (scheduled <= time && !isInUse(pod)) return { reason: 'Scheduled' }
  const first = Math.min(end, scheduled)
  if (first === NEVER) return {}
  const coming = first > time ? first : end
  return {
    nextStop: { at: timestamp(new Date(first)), reason: first === end ? 'MaxRunTime' : 'Scheduled' },
    resyncAfterSeconds: coming === NEVER ? undefined : secondsUntil(coming, now),
  }
}
