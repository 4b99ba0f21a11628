import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { parse } from 'yaml'
import { hooks } from '../../hooks/index.ts'
import { Tenant } from '../../hooks/tenant/index.ts'
import { Workspace } from '../../hooks/workspace/index.ts'
import { needsCluster, startCluster } from '../support/cluster.ts'
import { overlay } from '../support/overlays.ts'
import { daemon, freePort, needs, ROOT, until } from '../support/programs.ts'
import { readyTenant, tenant } from '../support/tenants.ts'
import { workspaceOf } from '../support/workspaces.ts'

const pathOf = (name: string) => join(ROOT, 'manifests/components/monitoring', name)
const NAME = 'leasehold-state-metrics'

t.test('every parent kind has gauges', async (t) => {
  const { spec } = parse(readFileSync(pathOf('gauges.yaml'), 'utf8'), { merge: true })
  t.same(
    spec.resources.map(({ groupVersionKind }) => groupVersionKind.kind).sort(),
    hooks.map(({ parent }) => parent.kind).sort(),
  )
})

const options = { ...needsCluster(), ...needs('kube-state-metrics', 'prometheus') }

t.test('every panel of the dashboard has data from real programs', options, async (t) => {
  const cluster = await startCluster()
  t.teardown(cluster.stop)
  const rights = (await overlay('bundled', ['monitoring'])).filter(
    ({ kind, metadata }) => metadata.name === NAME && /Role|Account/.test(kind),
  )
  await cluster.apply(...rights)
  const token = (await cluster.kubectl(['create', 'token', NAME, '-n', 'leasehold-system'])).stdout.trim()
  const [gauges, telemetry, prometheus] = [await freePort(), await freePort(), await freePort()]
  const target = (job_name: string, port: number) => ({
    job_name,
    static_configs: [{ targets: [`127.0.0.1:${port}`] }],
  })
  const config = join(cluster.folder, 'prometheus.yaml')
  const scrape_configs = [target(NAME, gauges), target('leasehold', cluster.healthPort)]
  writeFileSync(config, JSON.stringify({ global: { scrape_interval: '1s' }, scrape_configs }))
  const programs = {
    'kube-state-metrics': [
      `--kubeconfig=${cluster.writeKubeconfig(token)}`,
      '--custom-resource-state-only',
      `--custom-resource-state-config-file=${pathOf('gauges.yaml')}`,
      ...['--host=127.0.0.1', `--port=${gauges}`, '--telemetry-host=127.0.0.1', `--telemetry-port=${telemetry}`],
    ],
    prometheus: [
      `--config.file=${config}`,
      `--storage.tsdb.path=${cluster.folder}/tsdb`,
      `--web.listen-address=127.0.0.1:${prometheus}`,
    ],
  }
  for (const [name, flags] of Object.entries(programs)) {
    const program = daemon(name, flags, join(cluster.folder, `${name}.log`))
    t.teardown(() => program.stop())
  }

  await readyTenant(cluster, tenant('team'))
  await cluster.apply(
    tenant('lost', { tier: 'missing' }),
    workspaceOf('api', {}, 'team'),
    workspaceOf('off', { started: false }, 'team'),
  )
  const ref = { name: 'api', namespace: 'team' }
  await cluster.reaches(Tenant, { name: 'lost' }, 'TierNotFound')
  await until('it to be starting', async () => (await cluster.client.get(Workspace, ref)).status?.phase === 'Starting')
  await cluster.markReady(ref)
  await cluster.reaches(Workspace, ref)

  const query = async (expr: string) => {
    const url = `http://127.0.0.1:${prometheus}/api/v1/query?query=${encodeURIComponent(expr.replace('$__rate_interval', '5m'))}`
    return ((await (await fetch(url)).json()) as any).data.result
  }
  const { panels } = JSON.parse(readFileSync(pathOf('dashboard.json'), 'utf8'))
  const expected = {
    'Ready tenants': '1',
    'Running workspaces': '1',
    'Stalled parents': '1',
    'Edits not yet synced': '0',
  }
  for (const { title, targets } of panels) {
    const hasData = async ({ expr }) =>
      (await query(expr)).some(({ value }) => value[1] === (expected[title] ?? value[1]))
    for (const target of targets)
      await t.resolves(
        until(title, () => hasData(target)),
        title,
      )
  }
  t.match(
    await cluster.metrics(),
    'leasehold_time_to_ready_seconds_count{hook="workspace"} 1\n',
    'one start is counted once',
  )
})
