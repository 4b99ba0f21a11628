import { canonicalQuantity, compareQuantities, hold, type PersistentVolumeClaim } from 'leasehold/sdk'
import type { ClassSpec } from './class.ts'
import { ANNOTATIONS, claimName, type Intent } from './lifecycle.ts'
import type { Workspace } from './schema.ts'
import { largest } from './sizes.ts'
import { type Storage, storageNotes } from './storage.ts'

function annotated(claim: PersistentVolumeClaim, key: string, value: string | undefined): PersistentVolumeClaim {
  const { annotations: { [key]: _old, ...annotations } = {}, ...metadata } = claim.metadata
  if (value !== undefined) annotations[key] = value
  return { ...claim, metadata: Object.keys(annotations).length > 0 ? { ...metadata, annotations } : metadata }
}

function noted(claim: PersistentVolumeClaim, notes: Record<string, string | undefined>): PersistentVolumeClaim {
  return Object.entries(notes).reduce((result, [key, value]) => annotated(result, key, value), claim)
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
export function keptClaim(observed: PersistentVolumeClaim, intent: Intent, wanted?: Storage): PersistentVolumeClaim {
  let claim = hold(observed)
  if (intent.overruled) claim = annotated(claim, ANNOTATIONS.overruled, intent.request?.at)
  if (!wanted) return claim
  const present = observed.spec?.resources?.requests?.storage ?? wanted.size
  // The API server lets only a bound claim grow.
  const storage = canonicalQuantity(observed.status?.phase === 'Bound' ? largest(present, wanted.size) : present)
  const grown = { ...claim, spec: { ...claim.spec, resources: { requests: { storage } } } }
  return noted(grown, storageNotes(wanted, observed))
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
