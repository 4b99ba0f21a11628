/** A package and a semver range of its versions. No range means every version. */
export interface Requirement {
  package: string
  version?: string
}

/** What resolution reads of one version of a package. An API is written `group/version/Kind`. */
export interface Release {
  version: string
  /** The range of Kubernetes versions that it supports. */
  kubeVersion?: string
  dependencies?: readonly Requirement[]
  conflicts?: readonly Requirement[]
  /** The APIs of the CRDs that it owns. */
  provides?: readonly string[]
  needs?: readonly string[]
}

export interface Offer {
  versions: readonly Release[]
  /** Why this Addon may not install it, as in "is not offered to this tenant". What is installed still counts. */
  barred?: string
}

export interface Installed {
  package: string
  /** As recorded when it was installed, so that it counts even after the catalogue has dropped it. */
  release: Release
  /** Whose it is, as in "Addon payments/db". Without one it is the resolving Addon's own, and may change or go. */
  holder?: string
  /** The range within which a solution may move another holder's package. Without one it stays as it is. */
  movesWithin?: string
}

export interface Surroundings {
  catalogue: ReadonlyMap<string, Offer>
  /** What can meet a requirement here, one entry a package: this namespace's add-ons and the cluster's. */
  installed?: readonly Installed[]
  /** Add-ons that rely on `installed` but meet no requirement here: for a ClusterAddon, those of every namespace. */
  dependants?: readonly Installed[]
  /** As the API server gives it. Without one, no version is ruled out for it. */
  kubeVersion?: string
  /** Whether the cluster serves an API without any package's help. */
  serves?: (api: string) => boolean
}

export interface Problem extends Surroundings {
  want: Requirement
  /** The most steps to take. */
  budget?: number
}

export interface Choice {
  package: string
  version: string
  /** The version installed now, if any. */
  from?: string
  holder?: string
  /** The chosen packages that it depends on, by name or for an API. */
  uses: string[]
}

export type Resolution =
  | {
      solved: true
      /** The wanted package, all that it uses and all that must move with it, each after what it uses. */
      choices: Choice[]
      /** Why the newest version in the range was not chosen, in a sentence. */
      heldBack?: string
      steps: number
    }
  | { solved: false; reason: 'Unsatisfiable' | 'TooComplex'; message: string; steps: number }
