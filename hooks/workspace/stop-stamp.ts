import { type KubeObject, timestamp } from 'leasehold/sdk'
import { ANNOTATIONS, type Intent, parseRecord, requestOf } from './lifecycle.ts'

/** On a claim: its latest `StopStamp`, as JSON. */
export const STOPPED = 'leasehold.dev/stopped'

export const STOP_REASONS = ['Requested', 'Idle', 'MaxRunTime', 'Scheduled'] as const
export type StopReason = (typeof STOP_REASONS)[number]

/** No pod is made while a claim has a stamp that is not lifted, so one that is seen beside a pod is about that pod. */
export interface StopStamp {
  /** By the hook's clock. */
  at: string
  reason: StopReason
  /** The Workspace that stopped. Another of the same name is not bound by it. */
  uid?: string
  /** The time of the request that it answers. */
  request?: string
  /** It has started since. The stamp is overwritten, because Metacontroller removes only what it wrote itself. */
  lifted?: true
  /** Lifted by the schedule: when to give up, should the pod still be refused. */
  until?: string
  /** The last use, where that was before `at`: its schedule has started it since, and nobody came. */
  used?: string
  /** Lifted by the schedule: the UID of the pod that it started. Only that pod can tell that nobody came. */
  pod?: string
}

export function readStamp(claim: KubeObject | undefined): StopStamp | undefined {
  const stamp = parseRecord(claim?.metadata.annotations?.[STOPPED]) as StopStamp | undefined
  const sound = stamp && typeof stamp.at === 'string' && Date.parse(stamp.at) > 0 && STOP_REASONS.includes(stamp.reason)
  return sound ? stamp : undefined
}

export function newStamp({ metadata }: KubeObject, reason: StopReason, request: string | undefined, now: Date) {
  const stamp: StopStamp = { at: timestamp(now), reason, uid: metadata.uid, request }
  return stamp
}

export function usedAt({ at, used }: StopStamp): string {
  return typeof used === 'string' && Date.parse(used) > 0 ? used : at
}

export function lift({ at, reason }: StopStamp): StopStamp {
  return { at, reason, lifted: true }
}

/** Whether the stamp accounts for the workspace being stopped now. A new request or Workspace makes it void. */
export function stands(stamp: StopStamp, workspace: KubeObject, claim: KubeObject | undefined, intent: Intent) {
  if (stamp.lifted || stamp.uid !== workspace.metadata.uid || stamp.request !== requestOf(workspace)?.at) return false
  if (stamp.reason === 'Requested') return !intent.run
  const specWasEdited = intent.overruled && claim?.metadata.annotations?.[ANNOTATIONS.overruled] !== stamp.request
  return intent.run && !specWasEdited
}
