import type { AnyAddon } from './schema.ts'

/** Where ClusterAddons' Jobs run, and their accounts and plans are. */
export const CLUSTER_JOB_NAMESPACE = 'leasehold-addons'
/** The account of every Addon's Jobs. It has rights only while one runs. */
export const TENANT_ACCOUNT = 'leasehold-installer'

/** Any new value has the chart rendered and planned again. */
export const REPLAN_ANNOTATION = 'leasehold.dev/replan'
/** On an add-on that a plan made as a dependency: the add-on whose plan that was. */
export const REQUIRED_BY_ANNOTATION = 'leasehold.dev/required-by'
/** On the installer's pods: their step. */
export const INSTALLER_LABEL = 'leasehold.dev/installer'
/** On a CRD: the Package that owns it. */
export const PACKAGE_LABEL = 'leasehold.dev/package'

export const isClusterWide = ({ kind }: AnyAddon) => kind === 'ClusterAddon'

/** It is being deleted with `--cascade=orphan`. */
export const isOrphaning = ({ metadata }: AnyAddon) => metadata.finalizers?.includes('orphan') ?? false

export function jobNamespaceOf(addon: AnyAddon): string {
  return isClusterWide(addon) ? CLUSTER_JOB_NAMESPACE : (addon.metadata.namespace as string)
}

export function accountOf(addon: AnyAddon): string {
  return isClusterWide(addon) ? (addon.spec.serviceAccount as string) : TENANT_ACCOUNT
}

export function accountUserOf(addon: AnyAddon): string {
  return `system:serviceaccount:${jobNamespaceOf(addon)}:${accountOf(addon)}`
}

export { describe as holderOf } from 'leasehold/sdk'
