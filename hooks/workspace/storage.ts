import { canonicalQuantity, type PersistentVolumeClaim, Stall, sumQuantities } from 'leasehold/sdk'
import { mountPath, PROJECTS_VOLUME } from './devfile/components.ts'
import { DEVFILE_PATH } from './devfile/faults.ts'
import { ATTRIBUTES } from './devfile/schema.ts'
import { ANNOTATIONS, parseRecord } from './lifecycle.ts'
import { sourcesOf } from './mounts.ts'
import type { Plan } from './plan.ts'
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

/** The claim's annotations about what it holds. An undefined one is removed. */
export function storageNotes(wanted: Storage, _observed?: PersistentVolumeClaim): Record<string, string | undefined> {
  return { [ANNOTATIONS.volumes]: JSON.stringify(wanted.volumes) }
}
