import { isTerminating, type KubeObject, type PersistentVolumeClaim, type Pod, timestamp } from 'leasehold/sdk'
import type { ClassSpec } from './class.ts'
import { type Due, dueOf, secondsUntil } from './due.ts'
import type { Intent } from './lifecycle.ts'
import { MAIN_CONTAINER } from './pod.ts'
import { saysUnused, tookBackIdle } from './pod-health.ts'
import { DAY_MS, pruneAfter } from './pruning.ts'
import { CATCH_UP_MS, nextStart, stopAfter } from './schedule.ts'
import type { Workspace } from './schema.ts'
import { lift, newStamp, type StopReason, type StopStamp, stands, usedAt } from './stop-stamp.ts'

export interface Observed {
  pod: Pod | undefined
  claim: PersistentVolumeClaim | undefined
  intent: Intent
  stamp: StopStamp | undefined
}

/** Whether a workspace should run, once its stamp, its limits and its schedule have had their say. */
export interface Course extends Omit<Due, 'reason'> {
  intent: Intent
  /** A stamp to write. Nothing that it calls for is done until it is observed. */
  stamp?: StopStamp
  /** The pod stays until then. */
  deciding?: boolean
  nextStart?: string
  /** Its schedule starts it no more, until someone has. */
  paused?: boolean
}

const stopped = ({ request, overruled }: Intent): Intent => ({ run: false, request, overruled })

export function isHeldStopped(workspace: KubeObject, { stamp, claim, intent }: Observed): boolean {
  return stamp !== undefined && stands(stamp, workspace, claim, intent)
}

function askedToStop(workspace: KubeObject, observed: Observed, now: Date): Course {
  const { intent } = observed
  if (isHeldStopped(workspace, observed)) return { intent }
  return { intent, stamp: newStamp(workspace, 'Requested', intent.request?.at, now) }
}

function kubeletStop(pod: Pod, now: Date): Due['nextStop'] {
  const { nextStop } = dueOf(pod, now)
  return nextStop?.reason === 'MaxRunTime' ? nextStop : undefined
}

/** Whether the schedule made this start, and nobody has asked for one since. */
function startedBySchedule({ metadata }: Workspace, { stamp, intent }: Observed): boolean {
  return stamp !== undefined && stamp.uid === metadata.uid && stamp.request === intent.request?.at
}

/** What the agent could not vouch for counts as use. */
function nobodyCame(workspace: Workspace, observed: Observed, pod: Pod, reason: StopReason): boolean {
  const { pod: started = pod.metadata.uid } = observed.stamp ?? {}
  if (reason === 'MaxRunTime' || started !== pod.metadata.uid || !startedBySchedule(workspace, observed)) return false
  const main = pod.status?.containerStatuses?.find(({ name }) => name === pod.metadata.annotations?.[MAIN_CONTAINER])
  const neverRan = !main?.state?.running && !main?.state?.terminated && !main?.lastState?.terminated
  return neverRan || saysUnused(pod)
}

export function courseWithPod(
  workspace: Workspace,
  observed: Observed,
  pod: Pod,
  classOf: () => ClassSpec,
  now: Date,
): Course {
  const { claim, intent, stamp } = observed
  if (!intent.run) return askedToStop(workspace, observed, now)
  // A claim that is being deleted goes with the pod, so an idle stop would destroy its files.
  if (!claim || isTerminating(claim)) return { intent, nextStop: kubeletStop(pod, now) }
  if (stamp && !stamp.lifted) {
    const onAgentsWord = stamp.reason === 'Idle' || stamp.reason === 'Scheduled'
    // A pod in which nothing runs is due whatever the agent last said.
    const workResumed =
      onAgentsWord && !isTerminating(pod) && tookBackIdle(pod) && dueOf(pod, now, classOf).reason !== stamp.reason
    return workResumed ? { intent, stamp: lift(stamp) } : { intent: stopped(intent) }
  }
  if (isTerminating(pod)) return { intent }
  const { reason, nextStop, resyncAfterSeconds } = dueOf(pod, now, classOf)
  // The scheduled start has its pod, so there is nothing left to give up.
  if (!reason)
    return {
      intent,
      nextStop,
      resyncAfterSeconds,
      stamp: stamp?.until ? { ...stamp, until: undefined, pod: pod.metadata.uid } : undefined,
    }
  // A request that status has yet to answer came too late for this pod, and must still get a new one.
  const answered = workspace.status ? workspace.status.request : intent.request?.at
  const used = nobodyCame(workspace, observed, pod, reason) ? stamp?.used : undefined
  return { intent: stopped(intent), stamp: { ...newStamp(workspace, reason, answered, now), used }, deciding: true }
}

function bySchedule(workspace: Workspace, observed: Observed, stamp: StopStamp, workspaceClass: ClassSpec, now: Date) {
  const { intent, claim } = observed
  const { schedules: limits, pruning } = workspaceClass
  const { schedule, started } = workspace.spec
  if (!schedule?.start || !started) return { intent: stopped(intent) }
  const time = now.getTime()
  const start = nextStart(schedule, limits, Date.parse(stamp.at), time)
  // A clock change may bring a start that is refused within the class's hours.
  if (start === undefined) return { intent: stopped(intent), resyncAfterSeconds: DAY_MS / 1000 }
  const used = usedAt(stamp)
  // A start would void the pruner's notice each morning.
  const underNotice = pruneAfter(workspace, claim, pruning, now) !== undefined
  if (underNotice || start - Date.parse(used) > limits.pauseAfterDays * DAY_MS) {
    return { intent: stopped(intent), paused: true }
  }
  if (start > time) {
    return {
      intent: stopped(intent),
      nextStart: timestamp(new Date(start)),
      resyncAfterSeconds: secondsUntil(start, now),
    }
  }
  const { request } = intent
  const stop = stopAfter(schedule, limits, start) ?? start + CATCH_UP_MS
  const giveUp = { until: timestamp(new Date(stop)), uid: stamp.uid, request: request?.at, used }
  // It overrules a stop request, as an edit of the spec would.
  return {
    intent: { run: true, request, overruled: intent.overruled || !intent.run },
    stamp: { ...lift(stamp), ...giveUp },
  }
}

export function courseWithoutPod(
  workspace: Workspace,
  observed: Observed,
  workspaceClass: ClassSpec,
  now: Date,
): Course {
  const { intent, stamp } = observed
  if (stamp && isHeldStopped(workspace, observed)) return bySchedule(workspace, observed, stamp, workspaceClass, now)
  if (!intent.run) return askedToStop(workspace, observed, now)
  if (!stamp) return { intent }
  if (!stamp.lifted) return { intent, stamp: lift(stamp) }
  const over = startedBySchedule(workspace, observed) && Date.parse(stamp.until ?? '') <= now.getTime()
  if (!over) return { intent }
  return {
    intent: stopped(intent),
    stamp: { ...newStamp(workspace, 'Scheduled', stamp.request, now), used: stamp.used },
  }
}
