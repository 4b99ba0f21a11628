import { digest, oncePer } from 'leasehold/sdk'
import type { ClassSpec } from './class.ts'
import { publicEndpoints } from './devfile/components.ts'
import { requestedSize } from './lifecycle.ts'
import { planOf } from './plan.ts'
import { podTemplate } from './pod.ts'
import type { Workspace, WorkspaceStatus } from './schema.ts'
import { HIDE_FILES, type Storage, storageOf } from './storage.ts'

const MOST_WARNINGS = 16
const MOST_REMEMBERED = 16_384

/** All that a sync needs to know of a devfile and class, unless it has a pod to make. */
export interface Summary {
  revision: string
  /** A fingerprint of the init containers that copy to the claim, when there are any. */
  preparation: string | undefined
  size: string
  storage: Storage
  endpoints: WorkspaceStatus['endpoints']
  warnings: string[]
}

function summarize(workspace: Workspace, workspaceClass: ClassSpec): Summary {
  const plan = planOf(workspace, workspaceClass)
  const { revision, preparation } = podTemplate(plan)
  const endpoints = publicEndpoints(plan.containers).map(({ name, targetPort, protocol }) => ({
    name,
    port: targetPort,
    protocol: protocol === 'tcp' || protocol === 'udp' ? protocol : undefined,
  }))
  const warnings = [...new Set(plan.warnings)]
  const hidden = warnings.splice(MOST_WARNINGS).length
  return {
    revision,
    // Projects that live in an ephemeral volume must be cloned for every pod.
    preparation: preparation.length > 0 && !plan.volumes.get('projects')?.ephemeral ? digest(preparation) : undefined,
    size: plan.size.name,
    storage: storageOf(plan),
    endpoints: endpoints.length > 0 ? endpoints : undefined,
    warnings: hidden > 0 ? [...warnings, `and ${hidden} more`] : warnings,
  }
}

const fingerprintOf = oncePer((workspaceClass: ClassSpec) => digest(workspaceClass, 64))
const remembered = new Map<string, Summary>()

/** Remembered by a fingerprint of every input, because most syncs find them unchanged. */
export function summaryOf(workspace: Workspace, workspaceClass: ClassSpec): Summary {
  const { name, namespace, uid, annotations } = workspace.metadata
  const key = digest(
    [
      name,
      namespace,
      uid,
      annotations?.[HIDE_FILES],
      requestedSize(workspace),
      workspace.spec,
      fingerprintOf(workspaceClass),
    ],
    64,
  )
  let summary = remembered.get(key)
  if (!summary) {
    summary = summarize(workspace, workspaceClass)
    if (remembered.size >= MOST_REMEMBERED) remembered.clear()
    remembered.set(key, summary)
  }
  return summary
}
