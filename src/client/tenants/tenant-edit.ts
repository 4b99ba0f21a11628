import { Tenant, type TenantSpec } from '../../../hooks/tenant/index.ts'
import { describe } from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { isApiError } from '../errors.ts'

/**
 * Replaces one list of a Tenant's spec, provided that the Tenant and its spec are those that were previewed. Its version
 * would not do as the precondition: every change of use rewrites a busy Tenant's status.
 */
export function editTenant<F extends 'members' | 'namespaces'>(
  client: Client,
  tenant: Tenant,
  field: F,
  value: TenantSpec[F],
): Promise<Tenant> {
  const patch = [
    { op: 'test', path: '/metadata/uid', value: tenant.metadata.uid },
    { op: 'test', path: '/metadata/generation', value: tenant.metadata.generation },
    { op: 'add', path: `/spec/${field}`, value },
  ]
  return client.patch(Tenant, tenant.metadata, patch).catch((error) => {
    // A failed test is the one refusal that comes with no cause.
    if (!isApiError(error, 422) || error.details?.name) throw error
    throw new Error(`${describe(tenant)} changed after the preview: run the command again`)
  })
}
