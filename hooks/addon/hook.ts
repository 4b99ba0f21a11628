import { defineHook, type HookBehaviour, Namespace, RoleBinding } from 'leasehold/sdk'
import { AddonInstaller, INSTALLER_NAME } from './installer-settings.ts'
import { Job, PREPARE_ROLE } from './job.ts'
import { ADDON, Addon, CLUSTER_ADDON, ClusterAddon } from './kinds.ts'
import { jobNamespaceOf } from './names.ts'
import { Package } from './package.ts'
import { addonPolicies, clusterAddonPolicies } from './policies.ts'
import { reasons } from './reasons.ts'
import { addonInstalls, clusterAddonInstalls } from './rights.ts'
import { type AddonSpec, AddonStatus } from './schema.ts'
import { finalize, sync } from './sync.ts'

const behaviour = {
  optional: true,
  children: [{ kind: Job, update: 'OnDelete' }],
  related: [
    { kind: Package, select: () => ({}) },
    { kind: Addon, select: ({ metadata: { namespace } }) => (namespace ? { namespace } : {}) },
    { kind: ClusterAddon, select: () => ({}) },
    { kind: AddonInstaller, select: () => ({ names: [INSTALLER_NAME] }), whileDeleting: true },
    // For the Tier's rules, and to see that it is being deleted.
    { kind: Namespace, select: (addon) => ({ names: [jobNamespaceOf(addon)] }), whileDeleting: true },
  ],
  reasons,
  sync,
  finalize,
} satisfies HookBehaviour<AddonSpec, AddonStatus>

export const addonHook = defineHook({
  ...ADDON,
  ...behaviour,
  status: AddonStatus,
  children: [...behaviour.children, { kind: RoleBinding, grants: true }],
  rights: [
    {
      apiGroups: ['rbac.authorization.k8s.io'],
      resources: ['clusterroles'],
      resourceNames: [PREPARE_ROLE],
      verbs: ['bind'],
    },
  ],
  policies: addonPolicies,
  installs: addonInstalls,
})

export const clusterAddonHook = defineHook({
  ...CLUSTER_ADDON,
  ...behaviour,
  status: AddonStatus,
  partOf: addonHook.name,
  policies: clusterAddonPolicies,
  installs: clusterAddonInstalls,
})
