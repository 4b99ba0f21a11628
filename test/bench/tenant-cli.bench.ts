import { parseArgs } from 'node:util'
import { findCondition } from 'leasehold/sdk'
import { Tenant } from '../../hooks/tenant/index.ts'
import { formatTable } from '../../src/cli/table.ts'
import { inParallel } from '../../src/client/tenants/collections.ts'
import { toYamlStream } from '../../src/files/index.ts'
import { needsCluster, startCluster } from '../support/cluster.ts'
import { leasehold, until } from '../support/programs.ts'
import { member, ours, restore, restricted, tenantTools } from '../support/tenant-commands.ts'

// The time and the API requests of each tenant command, for two numbers of tenants and of pods.

const { values: flags } = parseArgs({ strict: false, options: { sizes: { type: 'string', default: '30,300' } } })
if (needsCluster().skip) process.exit()

const COUNTER = `import { subscribe } from 'node:diagnostics_channel'
let count = 0
subscribe('http.client.request.start', () => count++)
process.on('exit', () => console.error('requests:', count))`
const NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(COUNTER)}`
const DEV = 'dev@example.com'
const rows = [['COMMAND', 'SIZE', 'SECONDS', 'REQUESTS']]

async function measure(size: number) {
  // Under this strategy Metacontroller relinks nothing by itself.
  const cluster = await startCluster({ strategy: 'dynamic-apply' })
  const { client } = cluster
  const tools = tenantTools(cluster)
  const names = Array.from({ length: size }, (_, index) => `team-${index}`)
  const time = async (line: string, input?: string) => {
    const start = performance.now()
    const { code, stderr } = await leasehold(line.split(' '), {
      input,
      env: { KUBECONFIG: cluster.kubeconfig, NODE_OPTIONS },
    })
    if (code !== 0) throw new Error(`${line}: ${stderr}`)
    rows.push([
      line,
      String(size),
      ((performance.now() - start) / 1000).toFixed(2),
      /requests: (\d+)/.exec(stderr)?.[1] ?? '',
    ])
  }
  try {
    const capsule = (name: string, pods: number) => ({
      ...ours('Tenant', name, { owners: [{ kind: 'User', name }], resourceQuotas: { items: [{ hard: { pods } }] } }),
      apiVersion: 'capsule.clastix.io/v1beta2',
    })
    await time('import capsule -', toYamlStream(names.map(capsule)))

    await tools.tenant('big', {
      namespaces: [],
      quota: { pods: size, 'requests.cpu': size, 'requests.memory': '9Ti', 'limits.memory': '9Ti' },
    })
    await tools.namespace('live')
    await inParallel(names, (name) => tools.pod('live', name, restricted()))
    await time('adopt big live --yes')

    await inParallel(names, (name) => client.create(Tenant, ours('Tenant', name, { members: [member(DEV)] })))
    const isReady = (tenant: Tenant) => findCondition(tenant.status, 'Ready')?.status === 'True'
    await until('the tenants', async () => (await client.list(Tenant)).every(isReady), 600)
    await restore(cluster)
    await time('adopt --all --yes')
    await time('adopt --all')
    await time(`offboard ${DEV} --yes`)

    await inParallel(names, (name) => client.patch(Tenant, { name }, { spec: { namespaces: [] } }))
    await cluster.quiet()
    await time('retained list')
    await time('retained purge --all --yes')
  } finally {
    await cluster.stop()
  }
}

for (const size of String(flags.sizes).split(',')) await measure(Number(size))
console.log(formatTable(rows))
