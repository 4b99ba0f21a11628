import type { Reasons } from 'leasehold/sdk'

export const reasons: Reasons = {
  Reconciling: {
    WaitingForChildren:
      'The named children are not in place yet. A namespace that already exists is never taken over: see `leasehold adopt`.',
  },
  Stalled: {
    InvalidMember:
      "A member has a role that the Tier lacks, or a ServiceAccount's name or namespace is wrong. The other members are served.",
    InvalidMetadata: 'A label or annotation for a namespace is malformed, reserved, or forbidden by the Tier.',
    InvalidQuota: 'A quota names a resource that cannot be limited, or names one twice.',
    OverBudget: "The namespaces' slices add up to more than the budget. They stay as they were until they fit.",
    TierInvalid: 'Its Tier has a mistake. Members who were removed still lose their access.',
    TierNotFound: 'Its Tier does not exist. Members who were removed still lose their access.',
    TooManyMembers: 'Its members, times its namespaces, are too many to bind. Put them in Groups.',
  },
}
