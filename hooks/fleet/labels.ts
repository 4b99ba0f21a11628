export const API_VERSION = 'leasehold.dev/v1alpha1'

/** On a member's Tenant: the hub manages it. An administrator sets it to hand over a Tenant that exists. */
export const FLEET_TENANT_LABEL = 'leasehold.dev/fleet-tenant'
/** On a member's Tenant: which form of the template it has. */
export const REVISION_ANNOTATION = 'leasehold.dev/fleet-revision'
/** Lets a TenantPlacement that is in use, or their CRD, be deleted. */
export const FORGET_ANNOTATION = 'leasehold.dev/forget'
export const REGION_LABEL = 'topology.kubernetes.io/region'

// The fleet-member component has these names too.
export const FIELD_MANAGER = 'work-agent-leasehold'
export const TAKEOVER_POLICY = 'leasehold-fleet-no-takeover'
export const EXECUTOR = { namespace: 'leasehold-system', name: 'leasehold-fleet' }
export const USAGE_CLAIM = 'usage.leasehold.dev'
