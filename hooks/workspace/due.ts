import { type Pod, timestamp } from 'leasehold/sdk'
import type { ClassSpec } from './class.ts'
import { AGENT_CONTAINER, DOOR_CONTAINER, STOP_AT } from './layout.ts'
import { DEADLINE_MARGIN_SECONDS, NO_DEADLINE } from './pod.ts'
import { announcedIdle, conditionOf, isInUse, saysIdle } from './pod-health.ts'
import type { WorkspaceStatus } from './schema.ts'
import type { StopReason } from './stop-stamp.ts'

// The limits are read from fields of the pod that nobody can raise, so they need no class, devfile or status.

const NEVER = Number.POSITIVE_INFINITY
/** The kubelet waits at most this long to start the agent again. */
const LAPSE_MS = 300_000
/** Code in the workspace can write the announcement. */
const FURTHEST_IDLE_MS = 3_600_000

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
  if (statuses.some(({ name, state }) => state?.running && name !== AGENT_CONTAINER && name !== DOOR_CONTAINER))
    return NEVER
  const { idle, timeouts } = classOf()
  const since = Date.parse(conditionOf(pod, 'Ready')?.lastTransitionTime ?? pod.metadata.creationTimestamp ?? '')
  return (idle.seconds > 0 && since + (timeouts.startSeconds + idle.seconds) * 1000) || NEVER
}

export const sooner = (a: number | undefined, b: number | undefined) => (a && b ? Math.min(a, b) : (a ?? b))

type Stop = [time: number, reason: StopReason]

/** Of stops at one time, the first given. */
function earliest(stops: Stop[]): Due['nextStop'] {
  const [time, reason] = stops.reduce((first, stop) => (stop[0] < first[0] ? stop : first))
  return time === NEVER ? undefined : { at: timestamp(new Date(time)), reason }
}

/** Without the class, a pod that never came up is not given up. */
export function dueOf(pod: Pod, now: Date, classOf?: () => ClassSpec): Due {
  const [end, scheduled, time] = [runTimeEnd(pod), scheduledStop(pod), now.getTime()]
  if (end <= time) return { reason: 'MaxRunTime' }
  if (saysIdle(pod, now)) return { reason: scheduled <= time ? 'Scheduled' : 'Idle' }
  // In a pod that works, the agent waits for a quiet moment and then says so.
  if (scheduled <= time && !isInUse(pod)) return { reason: 'Scheduled' }
  const abandoned = classOf ? abandonedAt(pod, classOf) : NEVER
  if (abandoned <= time) return { reason: 'Idle' }
  const announced = announcedIdle(pod)
  // The announcement only informs. The stop waits for the agent's word, so one that is overdue has lapsed.
  const idle = Math.abs(announced - time) < FURTHEST_IDLE_MS && time < announced + LAPSE_MS ? announced : NEVER
  const coming = Math.min(...[end, scheduled, abandoned, idle + LAPSE_MS].filter((at) => at > time))
  // Every pod starts with nothing running. Its end is news only once it has failed to come up.
  const givenUp =
    classOf && abandoned !== NEVER && abandoned - classOf().idle.seconds * 1000 <= time ? abandoned : NEVER
  return {
    nextStop: earliest([
      [end, 'MaxRunTime'],
      [scheduled, 'Scheduled'],
      [Math.min(idle, givenUp), 'Idle'],
    ]),
    resyncAfterSeconds: coming === NEVER ? undefined : secondsUntil(coming, now),
  }
}
