import { parseArgs } from 'node:util'
import { findCondition } from 'leasehold/sdk'
import pMap from 'p-map'
import { Tenant } from '../../hooks/tenant/index.ts'
import { watch } from '../../src/client/index.ts'
import { needsCluster, startCluster } from '../support/cluster.ts'
import { readyTenant, tenant, user } from '../support/tenants.ts'

// Tenants from creation to Ready, on a real API server and Metacontroller. docs/performance.md has the method.

const { values: flags } = parseArgs({ strict: false, options: { tenants: { type: 'string', default: '300' } } })
const times = (count: number, make: (index: number) => any) => Array.from({ length: count }, (_, index) => make(index))

function large(name: string, namespaces: number, members: number) {
  return tenant(name, {
    quota: { pods: 2000 },
    namespaces: times(namespaces, (index) => ({ name: `${name}-${index}` })),
    members: times(members, (index) => user(`person-${index}@example.com`, 'developer')),
  })
}

const CASES: Record<string, any[]> = {
  'one tenant': [tenant('one')],
  [`${flags.tenants} tenants`]: times(Number(flags.tenants), (index) => tenant(`many-${index}`)),
  '20 namespaces, 200 members': [large('wide', 20, 200)],
  '200 namespaces, 2,000 members': [large('widest', 200, 2000)],
}

if (needsCluster().skip) process.exit()
const cluster = await startCluster()
await readyTenant(cluster, tenant('warm-up'))

async function allReady(tenants: any[]): Promise<void> {
  const waiting = new Set(tenants.map(({ metadata }) => metadata.name))
  for await (const seen of watch(cluster.client, Tenant, {}, AbortSignal.timeout(600_000))) {
    for (const { metadata, status } of seen.values()) {
      if (findCondition(status, 'Ready')?.status === 'True') waiting.delete(metadata.name)
    }
    if (waiting.size === 0) return
  }
  throw new Error(`${waiting.size} tenants never became Ready`)
}

const table: Record<string, object> = {}
for (const [name, tenants] of Object.entries(CASES)) {
  await cluster.quiet()
  const [writes, start] = [cluster.writes().length, performance.now()]
  await Promise.all([allReady(tenants), pMap(tenants, (one) => cluster.client.create(Tenant, one), { concurrency: 8 })])
  const seconds = Number(((performance.now() - start) / 1000).toFixed(2))
  await cluster.quiet()
  const namespaces = tenants.length * (tenants[0].spec.namespaces?.length ?? 1)
  table[name] = { seconds, 'writes a namespace': Number(((cluster.writes().length - writes) / namespaces).toFixed(1)) }
}
await cluster.stop()
console.table(table)
