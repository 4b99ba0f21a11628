import { ClusterClaim, USAGE_CLAIM, usageClaimValue } from '../../../hooks/fleet/index.ts'
import { Tenant } from '../../../hooks/tenant/index.ts'
import { build, Namespace, parseQuantity } from '../../sdk/index.ts'
import { type Client, pathOf } from '../client.ts'

async function countNamespaces(client: Client): Promise<number> {
  const page = await client.request<{ items: unknown[]; metadata: { remainingItemCount?: number } }>({
    path: pathOf(Namespace),
    query: { limit: 1 },
  })
  return page.items.length + (page.metadata.remainingItemCount ?? 0)
}

/** To three digits, so that the hub does not hear of every pod. */
function requested(tenants: Tenant[], resource: string): string {
  const milli = tenants.reduce((sum, { status }) => sum + parseQuantity(status?.used?.[resource] ?? 0).milli, 0n)
  return String(Number((Number(milli) / 1000).toPrecision(3)))
}

/** Run on a member: sums up its use in a ClusterClaim, which OCM carries to the hub. Writes only what has changed. */
export async function reportUsage(client: Client): Promise<{ value: string; changed: boolean }> {
  const metadata = { name: USAGE_CLAIM }
  const [tenants, namespaces, stored] = await Promise.all([
    client.list(Tenant),
    countNamespaces(client),
    client.find(ClusterClaim, metadata),
  ])
  const value = usageClaimValue({
    namespaces: String(namespaces),
    cpu: requested(tenants, 'requests.cpu'),
    memory: requested(tenants, 'requests.memory'),
  })
  const changed = stored?.spec.value !== value
  if (changed) await client.apply(ClusterClaim, build(ClusterClaim, { metadata, spec: { value } }), { force: true })
  return { value, changed }
}
