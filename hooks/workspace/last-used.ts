import type { KubeObject } from 'leasehold/sdk'
import { intentOf } from './lifecycle.ts'
import { readStamp, stands } from './stop-stamp.ts'

/**
 * When the workspace stopped. Undefined while it runs or is asked to, and whenever that is in doubt.
 * It never reads status, which can be lost or stale.
 */
export function lastUsed(workspace: KubeObject, claim: KubeObject | undefined): Date | undefined {
  const stamp = readStamp(claim)
  if (!stamp || !stands(stamp, workspace, claim, intentOf(workspace, claim))) return undefined
  return new Date(Math.max(Date.parse(stamp.at), Date.parse(workspace.metadata.creationTimestamp ?? '') || 0))
}
