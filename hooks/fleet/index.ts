import type { Hook } from 'leasehold/sdk'
import { memberClusterHook } from './member/index.ts'
import { tenantPlacementHook } from './placement/index.ts'
import { fleetTenantHook } from './tenant/index.ts'

export { type Constraints, selects } from './constraints.ts'
export * from './labels.ts'
export { MemberCluster, memberClusterHook } from './member/index.ts'
export { usageClaimValue } from './member/usage.ts'
export { ClusterClaim, ManagedCluster, ManifestWork } from './ocm.ts'
export { choose } from './placement/choose.ts'
export { TenantPlacement, tenantPlacementHook } from './placement/index.ts'
export { fullness, roomFor } from './placement/room.ts'
export { homeOf } from './placement/schema.ts'
export { isAbandoned } from './placement/sync.ts'
export { Seat } from './seat.ts'
export { FleetTenant, fleetTenantHook } from './tenant/index.ts'

/** FleetTenant → TenantPlacement → Seat and ManifestWork; MemberCluster → the quota on Seats. They work only together. */
export const fleetHooks: Hook[] = [fleetTenantHook, tenantPlacementHook, memberClusterHook]
