import { isTerminating, type KubeObject, type PersistentVolumeClaim, type Pod, timestamp } from 'leasehold/sdk'
import type { ClassSpec } from './class.ts'
import { type Due, dueOf, dueOrAbandoned, secondsUntil } from './due.ts'
import type { Intent } from './lifecycle.ts'
import { tookBackIdle } from './pod-health.ts'
import { CATCH_UP_MS, nextStart, stopAfter } from './schedule.ts'
import type { Workspace } from './schema.ts'
import { lift, newStamp, type StopStamp, stands } from './stop-stamp.ts'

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
    const workResumed = onAgentsWord && !isTerminating(pod) && tookBackIdle(pod)
    return workResumed ? { intent, stamp: lift(stamp) } : { intent: stopped(intent) }
  }
  if (isTerminating(pod)) return { intent }
  const { reason, nextStop, resyncAfterSeconds } = dueOrAbandoned(pod, classOf, now)
  // The scheduled start has its pod, so there is nothing left to give up.
  if (!reason) return { intent, nextStop, resyncAfterSeconds, stamp: stamp?.until ? lift(stamp) : undefined }
  // A request that status has yet to answer came too late for this pod, and must still get a new one.
  const answered = workspace.status ? workspace.status.request : intent.request?.at
  return { intent: stopped(intent), stamp: newStamp(workspace, reason, answered, now), deciding: true }
}

function bySchedule(workspace: Workspace, intent: Intent, stamp: StopStamp, { startDays }: ClassSpec, now: Date) {
  const { schedule, started } = workspace.spec
  const time = now.getTime()
  const start = schedule && started ? nextStart(schedule, startDays, Date.parse(stamp.at), time) : undefined
  if (start === undefined) return { intent: stopped(intent) }
  if (start > time) {
    return {
      intent: stopped(intent),
      nextStart: timestamp(new Date(start)),
      resyncAfterSeconds: secondsUntil(start, now),
    }
  }
  const { request } = intent
  const stop = stopAfter(schedule, start) ?? start + CATCH_UP_MS
  const giveUp = { until: timestamp(new Date(stop)), uid: stamp.uid, request: request?.at }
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
  if (stamp && isHeldStopped(workspace, observed)) return bySchedule(workspace, intent, stamp, workspaceClass, now)
  if (!intent.run) return askedToStop(workspace, observed, now)
  if (!stamp) return { intent }
  if (!stamp.lifted) return { intent, stamp: lift(stamp) }
  const same = stamp.uid === workspace.metadata.uid && stamp.request === intent.request?.at
  const over = same && Date.parse(stamp.until ?? '') <= now.getTime()
  return over ? { intent: stopped(intent), stamp: newStamp(workspace, 'Scheduled', stamp.request, now) } : { intent }
}
