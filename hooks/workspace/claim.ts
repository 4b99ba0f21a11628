import { canonicalQuantity, compareQuantities, hold, merged, type PersistentVolumeClaim } from 'leasehold/sdk'
import type { ClassSpec } from './class.ts'
import type { Course } from './course.ts'
import { ANNOTATIONS, claimName } from './lifecycle.ts'
import type { Workspace } from './schema.ts'
import { largest } from './sizes.ts'
import { STOPPED } from './stop-stamp.ts'
import { type Storage, storageNotes } from './storage.ts'

/** Changes the claim, which must be one that was built for this response. */
function annotate({ metadata }: PersistentVolumeClaim, key: string, value: string | undefined): void {
  if (metadata.annotations?.[key] === value) return
  const { [key]: _old, ...annotations } = metadata.annotations ?? {}
  if (value !== undefined) annotations[key] = value
  metadata.annotations = Object.keys(annotations).length > 0 ? annotations : undefined
}

function noted(claim: PersistentVolumeClaim, notes: Record<string, string | undefined>): PersistentVolumeClaim {
  for (const key in notes) annotate(claim, key, notes[key])
  return claim
}

export function newClaim(workspace: Workspace, { storage }: ClassSpec, wanted: Storage): PersistentVolumeClaim {
  const { storageClassName } = storage
  const claim = {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: claimName(workspace), namespace: workspace.metadata.namespace },
    spec: {
      accessModes: ['ReadWriteOnce'],
      resources: { requests: { storage: canonicalQuantity(largest(storage.size, wanted.size)) } },
      ...(storageClassName && { storageClassName }),
    },
  }
  return noted(claim, storageNotes(wanted))
}

/** An existing claim changes only by growing, and in our notes on it. Without `wanted`, not even that. */
export function keptClaim(observed: PersistentVolumeClaim, { intent, stamp }: Course, wanted?: Storage) {
  const claim = hold(observed)
  if (intent.overruled) annotate(claim, ANNOTATIONS.overruled, intent.request?.at)
  if (intent.dropped) annotate(claim, ANNOTATIONS.dropped, intent.request?.at)
  if (stamp) annotate(claim, STOPPED, JSON.stringify(stamp))
  // A stamp is written alone, or a growth that is refused would keep it away.
  if (stamp || !wanted) return claim
  const present = observed.spec?.resources?.requests?.storage ?? wanted.size
  // The API server lets only a bound claim grow.
  const storage = canonicalQuantity(observed.status?.phase === 'Bound' ? largest(present, wanted.size) : present)
  if (claim.spec?.resources?.requests?.storage !== storage) {
    claim.spec = merged(claim.spec ?? {}, { resources: { requests: { storage } } })
  }
  return noted(claim, storageNotes(wanted, observed))
}

export function claimWarnings({ metadata, spec, status }: PersistentVolumeClaim, wanted: Storage): string[] {
  if (metadata.deletionTimestamp) {
    return [`the claim ${metadata.name} is being deleted: its files go when the workspace stops, so copy them now`]
  }
  const size = status?.capacity?.storage ?? spec?.resources?.requests?.storage
  if (size === undefined || compareQuantities(size, wanted.size) >= 0) return []
  return [
    `the claim holds ${size} and has yet to grow to ${wanted.size}; its StorageClass and the quota must allow that`,
  ]
}
