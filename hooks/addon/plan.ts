import { digest } from 'leasehold/sdk'
import type { Chart, Right } from './package.ts'

export interface FieldChange {
  path: string
  /** As JSON, shortened. Absent for a field that is added, and `(hidden)` where it could give a Secret away. */
  from?: string
  to?: string
}

export interface PlannedObject {
  /** `run` is a Helm hook. `keep` leaves in the cluster what the chart no longer has, or has in an older form. */
  action: 'add' | 'change' | 'remove' | 'run' | 'keep'
  apiVersion: string
  kind: string
  namespace?: string
  name: string
  changes?: FieldChange[]
}

/** What a plan does to one Helm release. */
export interface ReleasePlan {
  package: string
  version: string
  /** The name of the release, and of its Addon or ClusterAddon. */
  name: string
  namespace: string
  chart: Chart
  /** A fingerprint of the chart and values. */
  inputs: string
  /** What must be installed when the plan is applied. */
  from?: { version: string; inputs: string }
  objects: PlannedObject[]
  /** How many objects stay as they are. */
  unchanged: number
  images: string[]
  /** What the installer uses, and what the chart's roles grant. */
  rights: { used: Right[]; granted: Right[] }
  notes: string[]
  /** The SHA-256 of every rendered object, less the values of Secrets. */
  rendering: string
}

export interface Plan {
  format: 1
  addon: { kind: string; namespace?: string; name: string }
  account: string
  /** The dependencies that are installed already, and stay as they are. */
  uses: { package: string; version: string; holder: string }[]
  /** In the order in which they are applied. */
  releases: ReleasePlan[]
}

export function planDigest(plan: Plan): string {
  return `sha256:${digest(plan, 64)}`
}

/** The name of a plan's ConfigMap, which is in the namespace of the add-on's Jobs. */
export function planName(addon: string, planDigest: string): string {
  return `${addon}.plan-${planDigest.replace('sha256:', '').slice(0, 12)}`
}

/** The key in its `binaryData`: the plan as gzipped JSON. */
export const PLAN_KEY = 'plan.json.gz'
/** On a plan's ConfigMap: the name of its add-on. */
export const PLAN_OF_LABEL = 'leasehold.dev/plan-of'
/** On a plan's ConfigMap: when it was last applied, and `Applied` or the reason why it failed. */
export const APPLIED_AT_ANNOTATION = 'leasehold.dev/applied-at'
export const OUTCOME_ANNOTATION = 'leasehold.dev/outcome'
