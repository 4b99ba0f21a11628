import { type CelRule, celRules, DnsLabel, type Resource, type Static, Type } from 'leasehold/sdk'
import { Constraints } from '../constraints.ts'

const Home = (description: string) =>
  Type.Optional(
    Type.Object(
      {
        cluster: DnsLabel({ description: "The MemberCluster's name." }),
        reason: Type.String({ description: 'Why it was chosen.' }),
      },
      { description },
    ),
  )
export interface Home {
  cluster: string
  reason: string
}

export const TenantPlacementSpec = Type.Object(
  {
    ...Constraints.properties,
    // Text, because dynamic-apply would merge two members of one name in a list.
    template: Type.String({ description: "The FleetTenant's template, as JSON.", default: '{}' }),
    home: Home('Where the tenant is. It changes only to the member that `cluster` names.'),
  },
  celRules({
    rule: '!has(oldSelf.home) || !has(self.home) || self.home.cluster == oldSelf.home.cluster || has(self.cluster) && self.home.cluster == self.cluster',
    message: "a tenant moves only to the member that its FleetTenant's spec.cluster names",
  }),
)
export type TenantPlacementSpec = Static<typeof TenantPlacementSpec>

/** A re-created FleetTenant writes over the spec before it can read it, and then takes its home from the status. */
export const HOME_IS_NEVER_LOST: CelRule = {
  rule: '!has(oldSelf.spec.home) || has(self.spec.home) || has(oldSelf.status) && has(oldSelf.status.home) && oldSelf.status.home.cluster == oldSelf.spec.home.cluster',
  message: 'spec.home can be removed only while status.home repeats it',
}

/** What a FleetTenant repeats from its placement's status. */
export const Report = Type.Object({
  leaving: Type.Optional(Type.Array(Type.String(), { description: 'Former members that still have the Tenant.' })),
  member: Type.Optional(
    Type.Object(
      {
        ready: Type.Boolean({ description: 'Whether the Tenant is Ready.' }),
        reason: Type.String({ description: 'The reason of its Ready condition.' }),
        message: Type.String({ description: 'The message of that condition.' }),
        warning: Type.Optional(Type.String({ description: 'The first of its warnings.' })),
      },
      { description: "The Tenant's status, as the member last reported it." },
    ),
  ),
})
export type Report = Static<typeof Report>

export const TenantPlacementStatus = Type.Object({
  ...Report.properties,
  home: Home('A copy of `spec.home`.'),
  offer: Home('A member on which a Seat is held. The FleetTenant makes it the home.'),
  withdrawn: Type.Optional(Type.Boolean({ description: 'The FleetTenant is gone, and the member has taken note.' })),
})
export type TenantPlacementStatus = Static<typeof TenantPlacementStatus>

export type TenantPlacement = Resource<TenantPlacementSpec, TenantPlacementStatus>

export function homeOf(placement: TenantPlacement | undefined): Home | undefined {
  return placement?.spec.home ?? placement?.status?.home
}

/** True while the tenant has no home, or is asked to be on another member. */
export function seeks({ cluster }: Constraints, home: Home | undefined): boolean {
  return !home || (cluster !== undefined && cluster !== home.cluster)
}
