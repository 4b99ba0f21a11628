import { MapOf, type Resource, type Static, Type } from 'leasehold/sdk'
import { Tenant, type TenantSpec } from '../../tenant/index.ts'
import { LabelValue } from '../../tier/index.ts'
import { Constraints } from '../constraints.ts'
import { Report } from '../placement/schema.ts'

// Always Retain: nothing that happens on the hub may delete a member's namespaces.
const { deletionPolicy: _, ...tenantFields } = Tenant.definition.spec.properties

export const FleetTenantSpec = Type.Object({
  ...Constraints.properties,
  template: Type.Object(
    {
      metadata: Type.Optional(
        Type.Object(
          { labels: Type.Optional(MapOf(LabelValue, { description: "The Tenant's labels.", maxProperties: 64 })) },
          { description: 'The Tenant has the name of the FleetTenant.' },
        ),
      ),
      spec: Type.Unsafe<Omit<TenantSpec, 'deletionPolicy'>>(
        Type.Object(tenantFields, { description: "A Tenant's spec, without `deletionPolicy`.", default: {} }),
      ),
    },
    { description: 'The Tenant to make on the member.', default: {} },
  ),
})
export type FleetTenantSpec = Static<typeof FleetTenantSpec>

export const FleetTenantStatus = Type.Object({
  cluster: Type.Optional(Type.String({ description: 'The MemberCluster that it is on.' })),
  placedBecause: Type.Optional(Type.String({ description: 'Why it went there, as things stood at the time.' })),
  ...Report.properties,
})
export type FleetTenantStatus = Static<typeof FleetTenantStatus>

export type FleetTenant = Resource<FleetTenantSpec, FleetTenantStatus>
