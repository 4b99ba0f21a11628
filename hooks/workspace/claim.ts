import {
  canonicalQuantity,
  compareQuantities,
  hold,
  type PersistentVolumeClaim,
  Stall,
  sumQuantities,
} from 'leasehold/sdk'
import type { ClassSpec } from './class.ts'
import { mountPath, PROJECTS_VOLUME } from './devfile/components.ts'
import { DEVFILE_PATH } from './devfile/faults.ts'
import { ATTRIBUTES } from './devfile/schema.ts'
import { ANNOTATIONS, claimName, type Intent, parseRecord } from './lifecycle.ts'
import { sourcesOf } from './mounts.ts'
import type { Plan } from './plan.ts'
import type { Workspace } from './schema.ts'
import { largest } from './sizes.ts'

/** What a workspace asks of its claim. */
export interface Storage {
  size: string
  /** Each devfile volume and where it is first mounted; null when it is ephemeral. Undefined when there is none. */
  volumes: Record<string, string | null> | undefined
  /** A volume that is mounted right over the home folder or the project. */
  covering: string | undefined
}

function coveringVolume(plan: Plan): string | undefined {
  const places = [plan.user.home, sourcesOf(plan, plan.main)?.source]
  const mounts = plan.main.container.volumeMounts ?? []
  return mounts.find(({ name, path }) => name !== PROJECTS_VOLUME && places.includes(mountPath(path || name, [])))?.name
}

export function storageOf(plan: Plan): Storage {
  const { volumes, components, attributes, workspace } = plan
  const paths: Record<string, string | null> = {}
  for (const { container } of components.values()) {
    for (const { name, path } of container.volumeMounts ?? []) {
      if (name !== PROJECTS_VOLUME && !Object.hasOwn(paths, name)) paths[name] = mountPath(path || name, [])
    }
  }
  for (const [name, { ephemeral }] of volumes) if (ephemeral) paths[name] = null
  const declared = sumQuantities([...volumes.values()].map(({ size = 0, ephemeral }) => (ephemeral ? 0 : size)))
  const size = largest(declared, workspace.spec.storage, attributes[ATTRIBUTES.hostRequirements]?.storage)
  return {
    size: canonicalQuantity(size),
    volumes: Object.keys(paths).length > 0 ? paths : undefined,
    covering: coveringVolume(plan),
  }
}

function hiding(change: string, remedy: string): Stall {
  return new Stall('WouldHideFiles', `${change} would hide files; to do it anyway, ${remedy}`, [
    ...DEVFILE_PATH,
    'components',
  ])
}

/** Throws a Stall when files that the claim holds would seem to be gone. */
export function refuseHiding(claim: PersistentVolumeClaim, { volumes, covering }: Storage): void {
  if (!volumes) return
  const before = { [PROJECTS_VOLUME]: '', ...parseRecord(claim.metadata.annotations?.[ANNOTATIONS.volumes]) }
  const isNew = (name: string) => !Object.hasOwn(before, name)
  if (covering && isNew(covering)) {
    throw hiding(`mounting the new volume "${covering}" over home or the project`, 'mount it elsewhere first')
  }
  const added = new Map(Object.entries(volumes).flatMap(([name, path]) => (isNew(name) ? [[path, name]] : [])))
  for (const [name, path] of Object.entries(before).filter(([, kept]) => kept !== null)) {
    const remedy = name === PROJECTS_VOLUME ? 'use a new workspace' : 'remove the volume first, in a change of its own'
    if (volumes[name] === null) throw hiding(`making the volume "${name}" ephemeral`, remedy)
    const successor = !Object.hasOwn(volumes, name) && added.get(path)
    if (successor) throw hiding(`replacing the volume "${name}" with "${successor}"`, remedy)
  }
}

function annotated(claim: PersistentVolumeClaim, key: string, value: string | undefined): PersistentVolumeClaim {
  const { annotations: { [key]: _old, ...annotations } = {}, ...metadata } = claim.metadata
  if (value !== undefined) annotations[key] = value
  return { ...claim, metadata: Object.keys(annotations).length > 0 ? { ...metadata, annotations } : metadata }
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
  return annotated(claim, ANNOTATIONS.volumes, JSON.stringify(wanted.volumes))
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
  return annotated(grown, ANNOTATIONS.volumes, JSON.stringify(wanted.volumes))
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
