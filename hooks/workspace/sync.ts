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
import { ANNOTATIONS, claimName, type Intent, intentOf, podName } from './lifecycle.ts'
import { planOf } from './plan.ts'
import { buildPod, podTemplate } from './pod.ts'
import { healthOf } from './pod-health.ts'
import { awaiting, type Progress, progressOf, restartOf, type Situation } from './progress.ts'
import type { Phase, WorkspaceSpec, WorkspaceStatus } from './schema.ts'
import { refuseHiding } from './storage.ts'
import { type Summary, summaryOf } from './summary.ts'

type Context = SyncContext<WorkspaceSpec, WorkspaceStatus>
type AnyContext = FinalizeContext<unknown, WorkspaceStatus>
type Result = SyncResult<WorkspaceStatus>

interface Observed {
  pod: Pod | undefined
  claim: PersistentVolumeClaim | undefined
  intent: Intent
}

function observe({ parent, observed }: AnyContext): Observed {
  const claim = observed.get(PersistentVolumeClaim, claimName(parent))
  return { pod: observed.get(Pod, podName(parent)), claim, intent: intentOf(parent, claim) }
}

export function inPhase(
  phase: Phase,
  { parent: { status }, now }: AnyContext,
): Pick<WorkspaceStatus, 'phase' | 'since'> {
  return { phase, since: (status?.phase === phase && status.since) || timestamp(now) }
}

function held({ claim, intent }: Observed, summary?: Summary): KubeObject[] {
  return claim && !isTerminating(claim) ? [keptClaim(claim, intent, summary?.storage)] : []
}

/** It reads neither class nor devfile, so that nothing can keep a workspace from stopping. */
function stopping(context: Context, observed: Observed, pod: Pod): Result {
  const { size, prepared } = context.parent.status ?? {}
  return {
    state: reconciling('Stopping', `waiting for ${describe(pod)} to end`),
    children: held(observed),
    status: { ...inPhase('Stopping', context), size, request: observed.intent.request?.at, prepared },
  }
}

function warningsOf({ parent }: Context, { claim, intent }: Observed, summary: Summary): string[] | undefined {
  const garbled = !intent.request && parent.metadata.annotations?.[ANNOTATIONS.request] !== undefined
  const warnings = [
    ...(claim ? claimWarnings(claim, summary.storage) : []),
    ...(garbled ? [`the annotation ${ANNOTATIONS.request} is ignored, because it cannot be read`] : []),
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

function nextStep({ pod, claim, intent }: Observed, situation: Situation, summary: Summary): Step {
  const { workspace } = situation
  const { namespace } = workspace.metadata
  const due = summary.preparation && digest([summary.preparation, claim?.metadata.uid])
  const prepared = workspace.status?.prepared
  if (pod) return withPod(pod, situation, due)
  if (!intent.run) return { progress: { phase: 'Stopped', state: resting('Stopped', '') }, prepared }
  if (!claim || isTerminating(claim)) {
    // Until the claim is observed as ours, one of that name may be somebody else's.
    return {
      progress: awaiting(
        { kind: PersistentVolumeClaim.kind, metadata: { name: claimName(workspace), namespace } },
        situation,
      ),
    }
  }
  const restart = restartOf(intent)
  // A restart copies afresh, which repairs whatever was damaged.
  const warm = due !== undefined && prepared === due && !restart
  const start = { prepared: warm, restart, retries: workspace.status?.retries }
  const desired = buildPod(podTemplate(planOf(workspace, situation.class)), start)
  return { progress: awaiting(desired, situation), pod: desired, prepared: warm ? due : undefined }
}

export function sync(context: Context): Result {
  const { parent: workspace, related, now } = context
  const observed = observe(context)
  const { pod, claim, intent } = observed
  if (pod && !intent.run) return stopping(context, observed, pod)
  const workspaceClass = related.require(WorkspaceClass, workspace.spec.class, ['spec', 'class']).spec
  const summary = summaryOf(workspace, workspaceClass)
  if (claim) refuseHiding(claim, summary.storage)
  const outdated = pod !== undefined && pod.metadata.annotations?.[ANNOTATIONS.revision] !== summary.revision
  const step = nextStep(observed, { workspace, class: workspaceClass, intent, outdated, now }, summary)
  const { phase, state, problems, retries, resyncAfterSeconds } = step.progress
  const children = claim ? held(observed, summary) : [newClaim(workspace, workspaceClass, summary.storage)]
  if (step.pod) children.push(step.pod)
  const status: WorkspaceStatus = {
    ...inPhase(phase, context),
    size: summary.size,
    request: intent.request?.at,
    restartPending: (outdated && step.pod !== undefined) || undefined,
    endpoints: phase === 'Running' ? summary.endpoints : undefined,
    problems,
    warnings: warningsOf(context, observed, summary),
    retries,
    prepared: step.prepared,
  }
  return { state, children, status, resyncAfterSeconds }
}

/** The phase still tells the truth about the pod, which a stall leaves running. */
export function onStall(context: AnyContext): StallResult<WorkspaceStatus> {
  const observed = observe(context)
  const { pod, intent } = observed
  const usable = pod && !isTerminating(pod) && healthOf(pod).is === 'usable'
  const phase = usable ? 'Running' : pod || intent.run ? 'Failed' : 'Stopped'
  const ofPod = usable ? {} : { endpoints: undefined, problems: undefined, restartPending: undefined }
  return { children: held(observed), status: { ...inPhase(phase, context), request: intent.request?.at, ...ofPod } }
}
