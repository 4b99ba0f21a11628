import { describe, findCondition, isTerminating } from 'leasehold/sdk'
import { isClusterWide, REQUIRED_BY_ANNOTATION } from './names.ts'
import { type Installed, neededBy } from './resolve/index.ts'
import type { AnyAddon } from './schema.ts'

export const APPLYING = 'Applying'
export const WAITING = 'WaitingForDependency'

/** The other add-ons, by what each can be to this one. */
export interface Neighbours {
  /** Of its kind and namespace. A plan may install or move these. */
  peers: AnyAddon[]
  /** An Addon's ClusterAddons. */
  above: AnyAddon[]
  /** A ClusterAddon's Addons. */
  below: AnyAddon[]
}

export function neighboursOf(addon: AnyAddon, all: readonly AnyAddon[]): Neighbours {
  const { name, namespace } = addon.metadata
  const others = all.filter(({ kind }) => kind !== addon.kind)
  const peers = all.filter(
    ({ kind, metadata }) => kind === addon.kind && metadata.namespace === namespace && metadata.name !== name,
  )
  return isClusterWide(addon) ? { peers, above: [], below: others } : { peers, above: others, below: [] }
}

export function installedOf(addon: AnyAddon): Installed | undefined {
  const release = addon.status?.installed
  return release && { package: addon.spec.package, release, holder: describe(addon) }
}

export const allInstalled = (addons: readonly AnyAddon[]) => addons.flatMap((addon) => installedOf(addon) ?? [])

export const isApplying = ({ status }: AnyAddon) => findCondition(status, 'Ready')?.reason === APPLYING
export const isWaiting = ({ status }: AnyAddon) => findCondition(status, 'Ready')?.reason === WAITING

/** No Job has looked for its release. After a restore, it may well have one. */
export const isUnseen = ({ status }: AnyAddon) => !status?.namespace && !status?.installed

/** Of two that cannot both be installed, the one that is installed wins, and then the older. */
export function precedes(one: AnyAddon, other: AnyAddon): boolean {
  const rank = ({ status, metadata }: AnyAddon) =>
    `${status?.installed ? 0 : 1} ${metadata.creationTimestamp} ${metadata.name}`
  return rank(one) < rank(other)
}

/** The add-ons that would break without this one. Two that need each other do not count, or neither could ever go. */
export function dependantsOf(addon: AnyAddon, { peers, below }: Neighbours): string[] {
  const own = installedOf(addon)
  if (!own) return []
  const needed = (peer: Installed) => neededBy(peer.package, { installed: [peer, own] }).length > 0
  const installed = allInstalled(peers).filter((peer) => !needed(peer))
  const needing = neededBy(own.package, { installed: [own, ...installed], dependants: allInstalled(below) })
  return needing.map(({ holder }) => holder as string).sort()
}

export function staying({ peers, above, below }: Neighbours): Neighbours {
  const stays = (addon: AnyAddon) => !isTerminating(addon)
  return { peers: peers.filter(stays), above, below: below.filter(stays) }
}

/** Whether anyone but the installer has written its spec, or applied it as a file. */
function isDeclared({ metadata: { annotations, managedFields = [] }, spec }: AnyAddon): boolean {
  return (
    spec.approvedPlan !== undefined ||
    annotations?.['kubectl.kubernetes.io/last-applied-configuration'] !== undefined ||
    managedFields.some(({ manager, fieldsV1 = {} }) => manager !== 'leasehold' && 'f:spec' in fieldsV1)
  )
}

/**
 * Those that must still approve `owner`'s plan, of it and the add-ons that the plan changes. A dependency that its
 * plan made is in nobody's Git until it is declared, so a manual approval of `owner` covers it.
 */
export function withholding(owner: AnyAddon, changed: readonly AnyAddon[], digest: string): AnyAddon[] {
  const covered = (addon: AnyAddon) =>
    owner.spec.approval === 'Manual' &&
    addon.metadata.annotations?.[REQUIRED_BY_ANNOTATION] === owner.metadata.name &&
    !isDeclared(addon)
  return [owner, ...changed.filter((addon) => !covered(addon))].filter(
    ({ spec }) => spec.approval === 'Manual' && spec.approvedPlan !== digest,
  )
}
