import type { Reasons } from 'leasehold/sdk'

export const reasons: Reasons = {
  Reconciling: {
    WaitingForChildren: 'The role or binding that lets its groups make personal tenants is not in place yet.',
  },
  Stalled: {
    InvalidLimits: 'Its container limits contradict each other, so that no pod could keep them.',
    InvalidQuota: 'Its quota names a resource that cannot be limited, or names one twice.',
  },
}
