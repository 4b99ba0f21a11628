import type { KubeObject } from 'leasehold/sdk'
import { parseRecord, requestOf } from './lifecycle.ts'

/** On a claim, from the decision to stop until the next start: a `StopStamp`, as JSON. */
export const STOPPED = 'leasehold.dev/stopped'

export const STOP_REASONS = ['Requested', 'Idle', 'MaxRunTime', 'Scheduled'] as const
export type StopReason = (typeof STOP_REASONS)[number]

export interface StopStamp {
  /** By the hook's clock. */
  at: string
  reason: StopReason
  /** The Workspace that stopped. Another of the same name is not bound by it. */
  uid?: string
  /** The time of the request that it answers. */
  request?: string
}

/** The claim's stamp, unless a new request or a new Workspace has made it void. */
export function stampOf(workspace: KubeObject, claim: KubeObject | undefined): StopStamp | undefined {
  const stamp = parseRecord(claim?.metadata.annotations?.[STOPPED]) as StopStamp | undefined
  const sound = stamp && typeof stamp.at === 'string' && Date.parse(stamp.at) > 0 && STOP_REASONS.includes(stamp.reason)
  return sound && stamp.uid === workspace.metadata.uid && stamp.request === requestOf(workspace)?.at ? stamp : undefined
}
