import type { KubeObject } from 'leasehold/sdk'
import { intentOf, requestOf } from './lifecycle.ts'
import { readStamp, stands, usedAt } from './stop-stamp.ts'

const latest = (...times: (string | undefined)[]) => new Date(Math.max(...times.map((at) => Date.parse(at ?? '') || 0)))

/**
 * When the workspace last stopped after being used. Undefined while it runs or is asked to, and whenever that is in
 * doubt. Status can be lost or stale, so it is never what makes a workspace look old.
 */
export function lastUsed(workspace: KubeObject, claim: KubeObject | undefined): Date | undefined {
  if (!claim) return stuckSince(workspace)
  const stamp = readStamp(claim)
  if (!stamp || !stands(stamp, workspace, claim, intentOf(workspace, claim))) return undefined
  return latest(usedAt(stamp), workspace.metadata.creationTimestamp)
}

/** The last sign of anyone, for a workspace that does not run. Lost status starts it again. */
export function stuckSince(workspace: KubeObject & { status?: unknown }): Date | undefined {
  const { phase, since, inUse } = (workspace.status ?? {}) as { phase?: string; since?: string; inUse?: boolean }
  if (!since || inUse || phase === 'Running' || phase === 'Stopping') return undefined
  return latest(since, workspace.metadata.creationTimestamp, requestOf(workspace)?.at)
}
