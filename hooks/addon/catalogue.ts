import { oncePer } from 'leasehold/sdk'
import type { Package, PackageVersion, Release } from './package.ts'
import type { Offer } from './resolve/index.ts'

export const CERTIFICATE_API = 'cert-manager.io/v1/Certificate'

/** What resolution reads of a version. Webhooks need cert-manager, whether or not the Package says so. */
export function releaseOf(given: PackageVersion): Release {
  const { version, kubeVersion, dependencies, conflicts, provides, webhooks = [] } = given
  const implied = webhooks.length > 0 && ![given.needs, provides].some((apis) => apis?.includes(CERTIFICATE_API))
  const needs = implied ? [...(given.needs ?? []), CERTIFICATE_API] : given.needs
  return { version, kubeVersion, dependencies, conflicts, provides, needs }
}

const releasesOf = oncePer(({ spec }: Package) => spec.versions.map(releaseOf))

export function versionOf(offered: Package | undefined, version: string | undefined): PackageVersion | undefined {
  return offered?.spec.versions.find((entry) => entry.version === version)
}

/** `barred` says why a Package may not be installed, if it may not. */
export function catalogueOf(
  packages: readonly Package[],
  barred?: (offered: Package) => string | undefined,
): Map<string, Offer> {
  return new Map(
    packages.map((offered) => [offered.metadata.name, { versions: releasesOf(offered), barred: barred?.(offered) }]),
  )
}

/** Those that some Package needs and none provides. Only these count as the cluster's own: CRDs outlive their operator. */
export function outsideApis(packages: readonly Package[]): string[] {
  const releases = packages.flatMap(releasesOf)
  const provided = new Set(releases.flatMap(({ provides = [] }) => provides))
  return [...new Set(releases.flatMap(({ needs = [] }) => needs))].filter((api) => !provided.has(api))
}
