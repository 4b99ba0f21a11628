import {
  describe,
  digest,
  type FinalizeContext,
  identityOf,
  isTerminating,
  type KubeObject,
  PersistentVolumeClaim,
  Pod,
  reconciling,
  resting,
  type StallResult,
  type SyncContext,
  type SyncResult,
  timestamp,
} from 'leasehold/sdk'
import { claimWarnings, keptClaim, newClaim } from './claim.ts'
import { WorkspaceClass } from './class.ts'
import { type Course, courseWithoutPod, courseWithPod, isHeldStopped, type Observed } from './course.ts'
import { dueOf, sooner } from './due.ts'
import { ANNOTATIONS, claimName, intentOf, podName } from './lifecycle.ts'
import { planOf } from './plan.ts'
import { buildPod, podTemplate } from './pod.ts'
import { healthOf, isInUse } from './pod-health.ts'
import { awaiting, awaitsRestart, type Progress, progressOf, restartOf, type Situation } from './progress.ts'
import { pruneAfter, pruneAfterWhenStalled } from './pruning.ts'
import { scheduleWarnings, stopAfter } from './schedule.ts'
import type { Phase, WorkspaceSpec, WorkspaceStatus } from './schema.ts'
import { readStamp, type StopReason } from './stop-stamp.ts'
import { refuseHiding } from './storage.ts'
import { type Summary, summaryOf } from './summary.ts'

type Context = SyncContext<WorkspaceSpec, WorkspaceStatus>
type AnyContext = FinalizeContext<unknown, WorkspaceStatus>
type Result = SyncResult<WorkspaceStatus>

const WHY_STOPPED: Record<StopReason, string> = {
  Requested: '',
  Idle: 'it was idle',
  MaxRunTime: 'it reached its maximum run time',
  Scheduled: 'its schedule stopped it',
}

const PAUSED = 'nobody uses it, so its schedule is paused until it is next started'

function observe({ parent, observed }: AnyContext): Observed {
  const claim = observed.get(PersistentVolumeClaim, claimName(parent))
  const stamp = claim && !isTerminating(claim) ? readStamp(claim) : undefined
  return { pod: observed.get(Pod, podName(parent)), claim, intent: intentOf(parent, claim), stamp }
}

export function inPhase(
  phase: Phase,
  { parent: { status }, now }: AnyContext,
): Pick<WorkspaceStatus, 'phase' | 'since'> {
  return { phase, since: (status?.phase === phase && status.since) || timestamp(now) }
}

function held({ claim }: Observed, course: Course, summary?: Summary): KubeObject[] {
  return claim && !isTerminating(claim) ? [keptClaim(claim, course, summary?.storage)] : []
}

function lastStopOf(observed: Observed, course: Course): WorkspaceStatus['lastStop'] {
  const stamp = observed.claim && (course.stamp ?? observed.stamp)
  return stamp && { at: stamp.at, reason: stamp.reason }
}

/** It reads neither class nor devfile, so that nothing can keep a workspace from stopping. */
function stopping(context: Context, observed: Observed, course: Course, pod: Pod): Result {
  const { size, prepared } = context.parent.status ?? {}
  const request = course.deciding ? course.stamp?.request : course.intent.request?.at
  return {
    state: reconciling('Stopping', `waiting for ${describe(pod)} to end`),
    children: course.deciding ? [...held(observed, course), identityOf(pod)] : held(observed, course),
    status: { ...inPhase('Stopping', context), size, request, lastStop: lastStopOf(observed, course), prepared },
  }
}

function warningsOf({ parent }: Context, { claim, intent }: Observed, summary: Summary, ofSchedule: string[]) {
  const garbled = !intent.request && parent.metadata.annotations?.[ANNOTATIONS.request] !== undefined
  const warnings = [
    ...(claim ? claimWarnings(claim, summary.storage) : []),
    ...(garbled ? [`the annotation ${ANNOTATIONS.request} is ignored, because it cannot be read`] : []),
    ...ofSchedule,
    ...summary.warnings,
  ]
  return warnings.length > 0 ? warnings : undefined
}

interface Step {
  progress: Progress
  pod?: KubeObject
  prepared?: string
}

/** `due` is what `status.prepared` would be if the claim had everything that this workspace needs. */
function withPod(pod: Pod, situation: Situation, due: string | undefined): Step {
  const progress = progressOf(pod, situation)
  const before = situation.workspace.status?.prepared
  if (progress.replace) return { progress, prepared: before }
  const sound = progress.problems?.every(({ reason }) => reason !== 'EditorFailed' && reason !== 'CloneFailed') ?? true
  const proven = progress.phase === 'Running' && !situation.outdated
  return {
    progress,
    pod: identityOf(pod),
    prepared: sound && progress.phase !== 'Failed' ? (proven ? due : before) : undefined,
  }
}

function nextStep({ pod, claim, stamp }: Observed, course: Course, situation: Situation, summary: Summary): Step {
  const { workspace, intent, now } = situation
  const { namespace } = workspace.metadata
  const due = summary.preparation && digest([summary.preparation, claim?.metadata.uid])
  const prepared = workspace.status?.prepared
  if (pod) return withPod(pod, situation, due)
  if (!intent.run) {
    const why = course.paused ? PAUSED : WHY_STOPPED[(course.stamp ?? stamp)?.reason ?? 'Requested']
    return { progress: { phase: 'Stopped', state: resting('Stopped', why) }, prepared }
  }
  if (!claim || isTerminating(claim) || course.stamp) {
    // Until the claim is observed as ours, one of that name may be somebody else's.
    return {
      progress: awaiting(
        { kind: PersistentVolumeClaim.kind, metadata: { name: claimName(workspace), namespace } },
        situation,
      ),
      prepared: course.stamp && prepared,
    }
  }
  const restart = restartOf(intent)
  // A restart copies afresh, which repairs whatever was damaged.
  const warm = due !== undefined && prepared === due && !restart
  const stop = stopAfter(workspace.spec.schedule, situation.class.schedules, now.getTime())
  const stopAt = stop ? timestamp(new Date(stop)) : undefined
  const start = { prepared: warm, restart, retries: workspace.status?.retries, stopAt }
  const desired = buildPod(podTemplate(planOf(workspace, situation.class)), start)
  return { progress: awaiting(desired, situation), pod: desired, prepared: warm ? due : undefined }
}

const inUseWhile = (phase: Phase, pod: Pod | undefined) => (phase === 'Failed' && pod && isInUse(pod)) || undefined

export function sync(context: Context): Result {
  const { parent: workspace, related, now } = context
  const observed = observe(context)
  const { pod, claim } = observed
  const classOf = () => related.require(WorkspaceClass, workspace.spec.class, ['spec', 'class']).spec
  const ofPod = pod && courseWithPod(workspace, observed, pod, classOf, now)
  if (pod && ofPod?.intent.run === false) return stopping(context, observed, ofPod, pod)
  const workspaceClass = classOf()
  const summary = summaryOf(workspace, workspaceClass)
  if (claim) refuseHiding(claim, summary.storage)
  const course = ofPod ?? courseWithoutPod(workspace, observed, workspaceClass, now)
  const { intent } = course
  const outdated = pod !== undefined && pod.metadata.annotations?.[ANNOTATIONS.revision] !== summary.revision
  const step = nextStep(observed, course, { workspace, class: workspaceClass, intent, outdated, now }, summary)
  const { phase, state, problems, retries } = step.progress
  const children = claim ? held(observed, course, summary) : [newClaim(workspace, workspaceClass, summary.storage)]
  if (step.pod) children.push(step.pod)
  const status: WorkspaceStatus = {
    phase,
    since: inPhase(phase, context).since,
    size: summary.size,
    request: intent.request?.at,
    nextStop: course.nextStop,
    lastStop: lastStopOf(observed, course),
    nextStart: course.nextStart,
    pruneAfter: pruneAfter(workspace, claim, workspaceClass.pruning, now),
    inUse: inUseWhile(phase, pod),
    restartPending: (outdated && step.pod !== undefined) || undefined,
    endpoints: phase === 'Running' ? summary.endpoints : undefined,
    problems,
    warnings: warningsOf(
      context,
      observed,
      summary,
      scheduleWarnings(workspace.spec.schedule, workspaceClass.schedules, now),
    ),
    retries,
    prepared: step.prepared,
  }
  const resyncAfterSeconds = sooner(step.progress.resyncAfterSeconds, course.resyncAfterSeconds)
  return { state, children, status, resyncAfterSeconds }
}

/** The phase still tells the truth about the pod, which a stall leaves running. */
export function onStall(context: AnyContext): StallResult<WorkspaceStatus> {
  const observed = observe(context)
  const { pod, intent } = observed
  const usable = pod && !isTerminating(pod) && healthOf(pod).is === 'usable'
  const phase = usable
    ? 'Running'
    : pod || (intent.run && !isHeldStopped(context.parent, observed))
      ? 'Failed'
      : 'Stopped'
  const ofPod = usable ? {} : { endpoints: undefined, problems: undefined, restartPending: undefined }
  const status = {
    ...inPhase(phase, context),
    request: intent.request?.at,
    nextStop: pod && dueOf(pod, context.now).nextStop,
    nextStart: undefined,
    pruneAfter: pruneAfterWhenStalled(context.parent, observed.claim),
    inUse: inUseWhile(phase, pod),
    ...ofPod,
  }
  // Whoever asked is told of the stall. Carried out once that is mended, the restart would take them by surprise.
  const dropped = pod !== undefined && isInUse(pod) && awaitsRestart(pod, intent)
  return { children: held(observed, { intent: { ...intent, dropped } }), status }
}
