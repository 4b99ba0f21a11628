import { posix } from 'node:path'
import type { Volume, VolumeMount } from 'kubernetes-types/core/v1.js'
import { canonicalQuantity, childName, type FieldPath } from 'leasehold/sdk'
import { mountPath, mountsSources, type PlacedContainer, PROJECTS_VOLUME } from './devfile/components.ts'
import { invalid } from './devfile/faults.ts'
import { relativePath } from './devfile/projects.ts'
import { ATTRIBUTES } from './devfile/schema.ts'
import { METADATA_MOUNT, METADATA_VOLUME } from './devworkspace.ts'
import { CLAIM, PROFILE_ROOT, PROFILE_SECRET, RUN_ROOT, SYSTEM_ROOT } from './layout.ts'
import { ANNOTATIONS, claimName } from './lifecycle.ts'
import type { Plan } from './plan.ts'

export const CLAIM_VOLUME = 'data'
export const RUN_MOUNT: VolumeMount = { name: 'run', mountPath: RUN_ROOT }
export const SYSTEM_MOUNT: VolumeMount = { name: CLAIM_VOLUME, mountPath: SYSTEM_ROOT, subPath: CLAIM.system }
export const PROFILE_MOUNT: VolumeMount = { name: 'profile', mountPath: PROFILE_ROOT }
export const PASSWD_MOUNT: VolumeMount = { name: 'passwd', mountPath: '/etc/passwd', subPath: 'passwd' }
const TOKEN_MOUNT: VolumeMount = {
  name: 'token',
  mountPath: '/var/run/secrets/kubernetes.io/serviceaccount',
  readOnly: true,
}

/** What the API server would add to every container. We mount it ourselves, so that the agent goes without. */
const TOKEN_VOLUME: Volume = {
  name: TOKEN_MOUNT.name,
  projected: {
    sources: [
      { serviceAccountToken: { path: 'token' } },
      { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
      { downwardAPI: { items: [{ path: 'namespace', fieldRef: { fieldPath: 'metadata.namespace' } }] } },
    ],
  },
}

const PASSWD_VOLUME: Volume = {
  name: PASSWD_MOUNT.name,
  downwardAPI: {
    items: [{ path: 'passwd', fieldRef: { fieldPath: `metadata.annotations['${ANNOTATIONS.passwd}']` } }],
  },
}

const scratchName = (volume: string) => childName(['tmp', volume])
export const isScratch = ({ name }: VolumeMount) => name.startsWith('tmp-')

export function mountOf(plan: Plan, volume: string, path: string): VolumeMount {
  if (plan.volumes.get(volume)?.ephemeral) return { name: scratchName(volume), mountPath: path }
  const subPath = volume === PROJECTS_VOLUME ? CLAIM.projects : `${CLAIM.volumes}/${volume}`
  return { name: CLAIM_VOLUME, mountPath: path, subPath }
}

/** Where a container sees the projects, and the one that is worked on. The main container always sees them. */
export function sourcesOf(plan: Plan, component: PlacedContainer): { root: string; source: string } | undefined {
  const isMain = component === plan.main
  if (!isMain && !mountsSources(component)) return undefined
  const root = mountPath(component.container.sourceMapping || '/projects', [
    ...component.at,
    'container',
    'sourceMapping',
  ])
  const folder = isMain && plan.attributes[ATTRIBUTES.workspaceFolder]
  const source = folder
    ? mountPath(folder, ['attributes', ATTRIBUTES.workspaceFolder])
    : posix.join(root, plan.firstProject ?? '')
  return { root, source }
}

/** The mount that shows the first project at a workspace folder outside the projects root. */
export function folderMount(plan: Plan): VolumeMount | undefined {
  const { root = '', source = '' } = sourcesOf(plan, plan.main) ?? {}
  if (`${source}/`.startsWith(`${root}/`)) return undefined
  const mount = mountOf(plan, PROJECTS_VOLUME, source)
  return plan.firstProject ? { ...mount, subPath: posix.join(mount.subPath ?? '', plan.firstProject) } : mount
}

/** Root has an entry in every image, and needs to be able to add more. */
export function passwdOf({ user, class: { user: ids } }: Plan): string | undefined {
  if (ids.uid === 0) return undefined
  return `${user.name}:x:${ids.uid}:${ids.gid}::${user.home}:/bin/sh\nroot:x:0:0::/root:/bin/sh\n`
}

/** Every container that is worked in has the main one's home, which may be a devfile volume. */
function userMounts(plan: Plan): (VolumeMount | undefined)[] {
  const { home } = plan.user
  const usual = { name: CLAIM_VOLUME, mountPath: home, subPath: CLAIM.home }
  return [declaredMounts(plan, plan.main).get(home) ?? usual, passwdOf(plan) ? PASSWD_MOUNT : undefined]
}

/** Files and folders of the projects that a container sees at paths of their own, each with the field that asks for it. */
export function projectMounts(plan: Plan, component: PlacedContainer): [VolumeMount, FieldPath][] {
  return (component.attributes?.[ATTRIBUTES.projectMounts] ?? []).map(({ source, path, readOnly }, index) => {
    const at = [...component.at, 'attributes', ATTRIBUTES.projectMounts, index]
    const mount = mountOf(plan, PROJECTS_VOLUME, mountPath(path, [...at, 'path']))
    const subPath = posix.join(mount.subPath ?? '', relativePath(source, [...at, 'source']))
    return [{ ...mount, subPath, ...(readOnly && { readOnly }) }, [...at, 'path']]
  })
}

export function declaredMounts(plan: Plan, component: PlacedContainer): Map<string, VolumeMount> {
  const volumes = (component.container.volumeMounts ?? []).map(({ name, path }, index): [VolumeMount, FieldPath] => {
    const at = [...component.at, 'container', 'volumeMounts', index, 'path']
    return [mountOf(plan, name, mountPath(path || name, at)), at]
  })
  const mounts = new Map<string, VolumeMount>()
  for (const [mount, at] of [...volumes, ...projectMounts(plan, component)]) {
    if (mounts.has(mount.mountPath)) throw invalid(`two volumes are mounted at ${mount.mountPath}`, at)
    mounts.set(mount.mountPath, mount)
  }
  return mounts
}

/** A devfile container's mounts, parents before what is mounted inside them. */
export function mountsOf(plan: Plan, component: PlacedContainer, withTools: boolean): VolumeMount[] {
  const mounts = declaredMounts(plan, component)
  const root = sourcesOf(plan, component)?.root
  const sources = root === undefined ? undefined : mountOf(plan, PROJECTS_VOLUME, root)
  const rival = sources && mounts.get(sources.mountPath)
  if (rival && (rival.name !== sources.name || rival.subPath !== sources.subPath)) {
    throw invalid(`a volume would hide the projects at ${root}`, [...component.at, 'container', 'volumeMounts'])
  }
  const implied = [
    sources,
    component === plan.main ? folderMount(plan) : undefined,
    ...(plan.workedIn.has(component) ? userMounts(plan) : []),
    ...(withTools ? [SYSTEM_MOUNT, RUN_MOUNT, PROFILE_MOUNT] : []),
    plan.metadata ? METADATA_MOUNT : undefined,
    plan.class.serviceAccountName ? TOKEN_MOUNT : undefined,
  ]
  for (const mount of implied) if (mount && !mounts.has(mount.mountPath)) mounts.set(mount.mountPath, mount)
  return [...mounts.values()].sort((a, b) => (a.mountPath < b.mountPath ? -1 : 1))
}

export function volumesOf(plan: Plan): Volume[] {
  const volumes: Volume[] = [{ name: CLAIM_VOLUME, persistentVolumeClaim: { claimName: claimName(plan.workspace) } }]
  if (passwdOf(plan)) volumes.push(PASSWD_VOLUME)
  if (plan.metadata) volumes.push(METADATA_VOLUME)
  if (plan.class.serviceAccountName) volumes.push(TOKEN_VOLUME)
  if (plan.hasAgent) {
    volumes.push(
      { name: RUN_MOUNT.name, emptyDir: {} },
      { name: PROFILE_MOUNT.name, secret: { secretName: PROFILE_SECRET, optional: true } },
    )
  }
  for (const [name, { ephemeral, size }] of plan.volumes) {
    if (ephemeral)
      volumes.push({ name: scratchName(name), emptyDir: size ? { sizeLimit: canonicalQuantity(size) } : {} })
  }
  return volumes
}
