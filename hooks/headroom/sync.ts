import type { PodSpec } from 'kubernetes-types/core/v1.js'
import {
  describe,
  type FinalizeContext,
  hold,
  type KubeObject,
  type ObjectSet,
  PriorityClass,
  ready,
  reconciling,
  Stall,
  type StallResult,
  type State,
  type SyncContext,
  type SyncResult,
  timestamp,
} from 'leasehold/sdk'
import { mirrored, WorkspaceClass } from '../workspace/index.ts'
import { type DaemonSet, ReplicationController } from './kinds.ts'
import { placeholderPod, placeholders } from './placeholders.ts'
import { HEADROOM_NAMESPACE, PRIORITY } from './pods.ts'
import { prePuller } from './pre-pull.ts'
import { demandAt } from './schedule.ts'
import type { HeadroomSpec, HeadroomStatus } from './schema.ts'
import { workspacePod } from './shape.ts'

/** Room that workspaces cannot take would only be paid for. */
function requirePreemption({ priorityClassName }: PodSpec, related: ObjectSet): void {
  const priority = related
    .list(PriorityClass)
    .find(({ metadata, globalDefault }) => (priorityClassName ? metadata.name === priorityClassName : globalDefault))
  if (!priority || (priority.value > PRIORITY && priority.preemptionPolicy !== 'Never')) return
  const needs = `a value above ${PRIORITY} and a preemptionPolicy other than Never`
  throw new Stall('CannotPreempt', `its workspaces have ${describe(priority)}, which needs ${needs}`, ['spec', 'class'])
}

function progressOf(wanted: KubeObject[], observed: ObjectSet, replicas: number, readyReplicas: number): State {
  const missing = wanted.find((child) => !observed.match(child))
  if (missing) return reconciling('WaitingForChildren', `waiting for ${describe(missing)}`)
  if (readyReplicas >= replicas) return ready()
  const refusal = observed
    .list(ReplicationController)
    .flatMap(({ status }) => status?.conditions ?? [])
    .find(({ type, status }) => type === 'ReplicaFailure' && status === 'True')
  if (refusal) return reconciling('PlaceholdersRefused', refusal.message ?? '')
  return reconciling('WaitingForPlaceholders', `some pods in ${HEADROOM_NAMESPACE} wait for a node or for their image`)
}

export function sync(context: SyncContext<HeadroomSpec, HeadroomStatus>): SyncResult<HeadroomStatus> {
  const { parent, observed, related, now } = context
  const { replicas, next } = demandAt(parent.spec, now)
  const workspaceClass = related.require(WorkspaceClass, parent.spec.class, ['spec', 'class']).spec
  const workspace = workspacePod(workspaceClass, parent.spec.size)
  requirePreemption(workspace, related)
  const secrets = parent.spec.imagePullSecrets ?? workspaceClass.imagePullSecrets ?? []
  const pod = placeholderPod(workspace, mirrored(parent.spec.image, workspaceClass), secrets)
  const controllers = placeholders(parent, pod, replicas)
  const puller = parent.spec.prePull && prePuller(parent, workspaceClass, workspace, secrets)
  const children = puller ? [...controllers, puller] : controllers
  const readyReplicas = controllers.reduce((sum, wanted) => {
    const { status } = (observed.match(wanted) ?? wanted) as ReplicationController
    return sum + Math.min(status?.readyReplicas ?? 0, wanted.spec?.replicas ?? 0)
  }, 0)
  const pulls = puller && (observed.match(puller) as DaemonSet | undefined)?.status
  const pulled = pulls && Math.min(pulls.numberReady, pulls.updatedNumberScheduled ?? 0)
  return {
    state: progressOf(children, observed, replicas, readyReplicas),
    children,
    status: {
      replicas,
      readyReplicas,
      nextChange: next && timestamp(next.at),
      nextReplicas: next?.replicas,
      pulled: pulls && `${pulled}/${pulls.desiredNumberScheduled}`,
    },
    resyncAfterSeconds: next && Math.ceil((next.at.getTime() - now.getTime()) / 1000),
  }
}

/** Placeholders hold no data, and held at a morning's peak they would keep its nodes until somebody noticed. */
export function onStall({ observed }: FinalizeContext<unknown, HeadroomStatus>): StallResult<HeadroomStatus> {
  const children = observed
    .list(ReplicationController)
    .map(hold)
    .map((held) => ({ ...held, spec: { ...held.spec, replicas: 0 } }))
  return { children, status: { replicas: 0, readyReplicas: 0, nextChange: undefined, nextReplicas: undefined } }
}
