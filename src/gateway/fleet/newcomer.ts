import { FleetTenant, REGION_LABEL } from '../../../hooks/fleet/index.ts'
import { personalTenantName } from '../../../hooks/tier/index.ts'
import { ignoring } from '../../client/errors.ts'
import { personalTenant } from '../../client/tenants/join.ts'
import { typeOf } from '../../sdk/objects.ts'
import type { Visitor } from '../sessions.ts'

/** With the prefix `region:`, the groups `region:eu` and `oidc:region:eu` both give `eu`. */
export function regionsIn(groups: readonly string[], prefix: string): string[] {
  return groups.flatMap((group) => `:${group}`.split(`:${prefix}`)[1] || []).sort()
}

/** As the person, so that the hub's RBAC and policy are the judges. */
export async function createOwn({ client, identity }: Visitor, tier: string, region: string | undefined) {
  const tenantName = personalTenantName(identity.username)
  const { metadata, spec: tenantSpec } = personalTenant({ ...identity, tenantName, joinableTiers: [tier] })
  const spec = {
    template: { spec: tenantSpec },
    clusterSelector: region && { matchLabels: { [REGION_LABEL]: region } },
  }
  const tenant = { ...typeOf(FleetTenant), metadata, spec }
  await client.create(FleetTenant, tenant).catch(ignoring(409))
}
