import type { Reasons } from 'leasehold/sdk'

const WaitingForChildren = 'The named child is not in place yet.'

export const memberReasons: Reasons = {
  Resting: {
    NotJoined: 'OCM has no accepted ManagedCluster of this name.',
    Unavailable: "The member's agent reports that its API server is not healthy.",
    Unreachable: "OCM does not hear from the member's agent.",
  },
  Reconciling: { WaitingForChildren },
}

const placed = {
  Reconciling: {
    WaitingForChildren,
    WaitingForMember:
      "Its member has not yet reported on this version of the Tenant. After that, a Tenant's own reasons are passed on.",
    Withdrawing: 'A member that it has left is still deleting the Tenant.',
  },
  Stalled: {
    CannotMove: 'The member that `spec.cluster` names cannot take it, so it stays where it is.',
    MemberClusterInvalid: 'The MemberCluster that the message names has a mistake.',
    MemberRefused: "The work agent could not apply the Tenant. The message is the member's refusal.",
    NoMemberFits: 'No member meets its constraints and has room. The message says why each was passed over.',
    TenantExists: 'Its member has a Tenant of that name of its own, which is never taken over.',
  },
}

export const fleetTenantReasons: Reasons = placed

export const placementReasons: Reasons = {
  Resting: { Withdrawn: 'Its FleetTenant is gone. The namespaces are kept, and one of the same name returns to them.' },
  Reconciling: { ...placed.Reconciling, Placing: 'It waits for a Seat on the member that was chosen.' },
  Stalled: placed.Stalled,
}
