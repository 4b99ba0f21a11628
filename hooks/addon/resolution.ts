import { describe } from 'leasehold/sdk'
import validRange from 'semver/ranges/valid.js'
import { catalogueOf, outsideApis, releaseOf, versionOf } from './catalogue.ts'
import { isClusterWide } from './names.ts'
import { allInstalled, installedOf, isApplying, isUnseen, neighboursOf, precedes } from './neighbours.ts'
import type { Package } from './package.ts'
import {
  type Installed,
  neededBy,
  type Problem,
  type Release,
  type Requirement,
  type Resolution,
  resolve,
} from './resolve/index.ts'
import type { AnyAddon } from './schema.ts'

export interface Situation {
  addon: AnyAddon
  packages: readonly Package[]
  addons: readonly AnyAddon[]
  clusterAddons: readonly AnyAddon[]
  /** Whether the tenant's Tier lists a Package. Default: all are offered. */
  offered?(name: string): boolean
  kubeVersion?: string
  /** The cluster's own APIs. Default: it is taken to serve whatever no Package provides. */
  apis?: readonly string[]
}

function barredFor({ addon, offered }: Situation, { metadata, spec }: Package): string | undefined {
  if (isClusterWide(addon)) return spec.scope === 'Cluster' ? undefined : 'can be installed only by an Addon'
  if (spec.scope === 'Cluster') return "needs an administrator's ClusterAddon"
  return offered?.(metadata.name) === false ? "is not offered by this tenant's Tier" : undefined
}

/** A plan moves a neighbour only upwards, so two never undo each other, and never one that depends on it. */
function movesWithin(peer: AnyAddon, entry: Installed, addon: AnyAddon): string | undefined {
  const own = installedOf(addon)
  // A plan runs under one account.
  if (peer.spec.serviceAccount !== addon.spec.serviceAccount) return undefined
  if (own && neededBy(own.package, { installed: [own, entry] }).length > 0) return undefined
  const alternatives = validRange(peer.spec.version ?? '*')?.split('||')
  return alternatives?.map((range) => `${range} >=${entry.release.version}`).join(' || ')
}

/** Its release may be at its target, though its status does not say so. */
const mayHaveTarget = (other: AnyAddon) => isApplying(other) || (isUnseen(other) && !other.status?.failure)

const TOGETHER = '(together)'

/**
 * A first version that also suits the neighbours that need it, which could not move it down afterwards. The resolver
 * ignores what a neighbour needs of a package that is not installed, so they are resolved along with it.
 */
function sharedVersion(problem: Problem, peers: readonly AnyAddon[], below: readonly AnyAddon[]): string | undefined {
  const { catalogue, want, installed = [] } = problem
  const versionsOf = (name: string) => catalogue.get(name)?.versions ?? []
  const provided = new Set(versionsOf(want.package).flatMap(({ provides = [] }) => provides))
  const demandOf = ({ version, dependencies = [], needs = [] }: Release) => ({
    version,
    dependencies: dependencies.filter((each) => each.package === want.package),
    needs: needs.filter((api) => provided.has(api)),
  })
  const needsIt = (release: Release) => {
    const { dependencies, needs } = demandOf(release)
    return dependencies.length + needs.length > 0
  }
  const wants: Requirement[] = peers
    .filter(({ spec }) => versionsOf(spec.package).some(needsIt))
    .map((peer) => {
      const settled = isApplying(peer) ? peer.status?.target : peer.status?.installed?.version
      return { package: peer.spec.package, version: settled ?? peer.spec.version }
    })
  // Namespaces differ in their versions of one package, so each range stands as a package of its own.
  const offers = new Map(catalogue)
  for (const { spec, status } of below) {
    const version = status?.installed?.version ?? spec.version
    const name = `(${spec.package} ${version})`
    const releases = status?.installed ? [status.installed] : versionsOf(spec.package)
    if (offers.has(name) || !releases.some(needsIt)) continue
    offers.set(name, { versions: releases.map(demandOf) })
    wants.push({ package: name, version })
  }
  if (wants.length === 0) return undefined
  const together = resolve({
    ...problem,
    catalogue: offers.set(TOGETHER, { versions: [{ version: '1.0.0', dependencies: [...wants, want] }] }),
    want: { package: TOGETHER },
    installed: installed.filter((entry) => !wants.some((each) => each.package === entry.package)),
  })
  return together.solved ? together.choices.find((choice) => choice.package === want.package)?.version : undefined
}

export function resolveAddon(situation: Situation): Resolution {
  const { addon, packages, kubeVersion } = situation
  const { peers, above, below } = neighboursOf(addon, [...situation.addons, ...situation.clusterAddons])
  const byName = new Map(packages.map((offered) => [offered.metadata.name, offered]))
  const targetOf = (other: AnyAddon): Installed[] => {
    const version = versionOf(byName.get(other.spec.package), other.status?.target)
    return version ? [{ package: other.spec.package, release: releaseOf(version), holder: describe(other) }] : []
  }
  const asPeer = (peer: AnyAddon): Installed[] => {
    const entry = installedOf(peer)
    if (entry) return [{ ...entry, movesWithin: movesWithin(peer, entry, addon) }]
    // Two that conflict, applied together, would otherwise each find the way clear.
    return precedes(peer, addon) && !peer.status?.failure ? targetOf(peer) : []
  }
  const own = addon.status?.installed
  const held = [...allInstalled(above), ...peers.flatMap(asPeer)].filter(
    (entry) => entry.package !== addon.spec.package,
  )
  const served = new Set(situation.apis ?? outsideApis(packages))
  const problem: Problem = {
    catalogue: catalogueOf(packages, (offered) => barredFor(situation, offered)),
    want: { package: addon.spec.package, version: addon.spec.version },
    installed: [
      ...new Map(held.map((entry) => [entry.package, entry])).values(),
      ...(own ? [{ package: addon.spec.package, release: own }] : []),
    ],
    dependants: [...allInstalled(below), ...[...peers, ...below].filter(mayHaveTarget).flatMap(targetOf)],
    kubeVersion,
    serves: (api) => served.has(api),
  }
  // One that nothing suits must not cost the installed ones their say.
  const running = (others: AnyAddon[]) => others.filter(({ status }) => status?.installed)
  const shared = own
    ? undefined
    : (sharedVersion(problem, peers, below) ?? sharedVersion(problem, running(peers), running(below)))
  return resolve(shared ? { ...problem, want: { package: addon.spec.package, version: shared } } : problem)
}
