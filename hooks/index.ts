import type { Hook } from 'leasehold/sdk'
import { addonHook, clusterAddonHook } from './addon/index.ts'
import { fleetHooks } from './fleet/index.ts'
import { headroomHook } from './headroom/index.ts'
import { tenantHook } from './tenant/index.ts'
import { tierHook } from './tier/index.ts'
import { virtualClusterHook } from './virtual-cluster/index.ts'
import { workspaceHook } from './workspace/index.ts'

/** The hooks that Leasehold ships. */
export const hooks: Hook[] = [
  tenantHook,
  tierHook,
  workspaceHook,
  headroomHook,
  virtualClusterHook,
  addonHook,
  clusterAddonHook,
  ...fleetHooks,
]
