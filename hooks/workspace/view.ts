import { posix } from 'node:path'
import type { VolumeMount } from 'kubernetes-types/core/v1.js'
import { CLAIM } from './layout.ts'
import { CLAIM_VOLUME, declaredMounts, folderMount, isScratch, mountsOf, sourcesOf } from './mounts.ts'
import type { Plan } from './plan.ts'

/**
 * The folder of the claim that shows at each place, or null for an ephemeral volume. The usual mounts are left out.
 * In the main container a place is `home/…` or `projects/…`, wherever those are mounted, or else an absolute path. In
 * another container it is `NAME:PATH`.
 */
export type View = Record<string, string | null>

const isWithin = (path: string, folder: string) => `${path}/`.startsWith(`${folder}/`)
const isUsual = (place: string) => isWithin(place, CLAIM.home) || isWithin(place, CLAIM.projects)
const folderOf = (mount: VolumeMount) => (isScratch(mount) ? null : (mount.subPath ?? ''))

function mainView(plan: Plan): View {
  const { root = '', source = '' } = sourcesOf(plan, plan.main) ?? {}
  const anchors = [
    { path: root, folder: CLAIM.projects },
    { path: plan.user.home, folder: CLAIM.home },
    ...(folderMount(plan) ? [{ path: source, folder: posix.join(CLAIM.projects, plan.firstProject ?? '') }] : []),
  ].sort((a, b) => b.path.length - a.path.length)
  const view: View = {}
  for (const mount of mountsOf(plan, plan.main, false)) {
    if (mount.name !== CLAIM_VOLUME && !isScratch(mount)) continue
    const [at, shown] = [mount.mountPath, folderOf(mount)]
    const under = anchors.find(({ path, folder }) => isWithin(at, path) && !(at === path && shown === folder))
    if (under) view[under.folder + at.slice(under.path.length)] = shown
    else if (at !== root && at !== plan.user.home) view[at] = shown
  }
  return view
}

export function viewOf(plan: Plan): View {
  const view = mainView(plan)
  for (const component of plan.components.values()) {
    if (component === plan.main) continue
    for (const [path, mount] of declaredMounts(plan, component)) view[`${component.name}:${path}`] = folderOf(mount)
  }
  return view
}

/** Undefined where only the image's own files are. */
function shownAt(view: View, place: string): string | null | undefined {
  for (let end = place.length; end > 0; end = place.lastIndexOf('/', end - 1)) {
    const above = place.slice(0, end)
    if (Object.hasOwn(view, above)) return view[above] === null ? null : view[above] + place.slice(end)
  }
  return isUsual(place) ? place : undefined
}

export interface Hidden {
  place: string
  /** The folder of the claim that shows there now. */
  folder: string
}

/** Where files of the claim would give way to others, or to none. A folder that simply goes, or moves, misleads nobody. */
export function hiddenBy(before: View, after: View): Hidden[] {
  return Object.keys({ ...before, ...after }).flatMap((place) => {
    const [folder, next] = [shownAt(before, place), shownAt(after, place)]
    const hasMoved = Object.hasOwn(before, place) && !Object.hasOwn(after, place) && isUsual(folder ?? '')
    // What another container saw of the projects is still in sight, in the main one.
    const inSight = place.includes(':') && isWithin(folder ?? '', CLAIM.projects)
    return folder && next !== undefined && next !== folder && !hasMoved && !inSight ? { place, folder } : []
  })
}
