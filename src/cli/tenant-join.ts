import type { Client } from '../client/client.ts'
import { createOwnTenant, personalTenant, profileOf, untilUsable } from '../client/tenants/join.ts'
import { type ClusterOptions, connect } from './cluster-options.ts'
import { formatTable } from './table.ts'
import { type ChangeOptions, printData, say } from './tenant-output.ts'

const PATIENCE_MS = 10_000

async function waitWithHint(client: Client, name: string, timeout: number): Promise<string> {
  const hint = `Still waiting. A namespace kept from an earlier tenant needs an administrator's: leasehold adopt ${name}`
  const timer = setTimeout(() => console.error(hint), PATIENCE_MS)
  const own = await untilUsable(client, name, AbortSignal.timeout(timeout)).finally(() => clearTimeout(timer))
  return `Namespace ${own.namespace} is ready${own.frozen ? ', but frozen' : ''}. Use it with: kubectl -n ${own.namespace}`
}

export async function join(options: ChangeOptions & { tier?: string }): Promise<void> {
  const { client } = await connect(options)
  const { dryRun, output } = options
  const report = output ? () => {} : say
  const profile = await profileOf(client)
  const tenant = personalTenant(profile, options.tier)
  const { name } = tenant.metadata
  // Someone keeps their tenant though their group may no longer join, and would be refused before being told so.
  const mayCreate = !profile.tenant || profile.joinableTiers.includes(tenant.spec.tier)
  const created = dryRun === 'client' ? !profile.tenant : mayCreate && (await createOwnTenant(client, tenant))
  report(`Tenant ${name} ${created ? `created in Tier ${tenant.spec.tier}` : 'exists'}${dryRun ? ' (dry run)' : ''}`)
  if (!dryRun) report(await waitWithHint(client, name, options.timeout))
  if (output === 'name') say(`tenant.leasehold.dev/${name}`)
  else if (output) printData(tenant, output)
}

export async function whoami(options: ClusterOptions): Promise<void> {
  const profile = await profileOf((await connect(options)).client)
  if (options.output) return printData(profile, options.output)
  const { username, groups = [], tenant, tenantName, joinableTiers } = profile
  const own = tenant
    ? [
        ['Tenant:', `${tenant.name}${tenant.frozen ? ' (frozen)' : ''}`],
        ['Tier:', tenant.tier],
        ['Namespace:', tenant.namespace],
      ]
    : [
        ['Tenant:', joinableTiers.length > 0 ? `none; \`leasehold join\` creates ${tenantName}` : 'none'],
        ['May join:', joinableTiers.join(', ') || 'no Tier'],
      ]
  say(formatTable([['User:', username], ['Groups:', groups.join(', ')], ...own]))
}
