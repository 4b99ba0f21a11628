import { join, relative } from 'node:path'
import t from 'tap'
import { ANNOTATIONS, trashedAt } from '../../hooks/workspace/index.ts'
import { DAY_MS, NOTICE_ANNOTATION, noticeOf } from '../../hooks/workspace/pruning.ts'
import { STOPPED } from '../../hooks/workspace/stop-stamp.ts'
import { LEDGER } from '../../src/pruner/ledger.ts'
import { LocalCluster, localClusterMissing } from '../support/local-cluster.ts'
import { loadInstallImages } from '../support/local-cluster-images.ts'
import { ROOT } from '../support/programs.ts'
import { API_VERSION, classOf, workspaceOf } from '../support/workspaces.ts'

const options = { skip: localClusterMissing(), timeout: 1_800_000 }

t.test("the pruner's CronJob, as it is shipped", options, async (t) => {
  const cluster = await LocalCluster.start(t)
  await loadInstallImages(cluster)
  await cluster.install({
    components: [relative(join(cluster.dir, 'install'), join(ROOT, 'manifests/components/pruner'))],
  })
  const system = (...args: string[]) => cluster.kubectl('-n', LEDGER.namespace, ...args)
  const kubectl = (...args: string[]) => cluster.kubectl('-n', 'payments', ...args)
  const merge = (patch: object) => ['--type=merge', '-p', JSON.stringify(patch)]
  const schedule = (spec: object) => system('patch', `cronjob/${LEDGER.name}`, ...merge({ spec }))
  await schedule({ suspend: true })

  const logOf = async (job: string) => {
    const ended = async () => {
      const { status } = await cluster.get('-n', LEDGER.namespace, 'job', job)
      return (status.succeeded || status.failed) && status
    }
    const { succeeded } = await cluster.until(`${job} to end`, ended)
    const log = await system('logs', `job/${job}`)
    t.ok(succeeded, log)
    return log
  }
  let runs = 0
  const runJob = async (...env: object[]) => {
    const from = [`run-${++runs}`, `--from=cronjob/${LEDGER.name}`]
    const job = JSON.parse(await system('create', 'job', ...from, '--dry-run=client', '-o', 'json'))
    job.spec.template.spec.containers[0].env.push(...env)
    await cluster.apply(job)
    return logOf(`run-${runs}`)
  }

  await cluster.apply(classOf('default', { pruning: { enabled: true, retentionDays: 1, noticeDays: 1 } }), {
    apiVersion: API_VERSION,
    kind: 'Tenant',
    metadata: { name: 'payments' },
    spec: {},
  })
  await cluster.kubectl('wait', '--for=condition=Ready', 'tenant/payments', '--timeout=120s')
  await cluster.apply(workspaceOf('unused', { started: false }), workspaceOf('deleted', { started: false }))
  const claimOf = (name: string) => cluster.get('-n', 'payments', 'pvc', `${name}-data`)
  for (const name of ['unused', 'deleted']) {
    await cluster.until('its stop', async () => (await claimOf(name)).metadata.annotations[STOPPED])
  }
  const { metadata, spec } = await cluster.get('-n', 'payments', 'workspace/deleted')
  const mark = { at: new Date(Date.now() - 8 * DAY_MS), uid: metadata.uid, spec }
  await kubectl('annotate', 'pvc/deleted-data', `${ANNOTATIONS.trash}=${JSON.stringify(mark)}`)
  await kubectl('delete', 'workspace/deleted')

  await schedule({ suspend: false, schedule: '* * * * *' })
  const first = await cluster.until('the CronJob to make a Job', async () => {
    return (await cluster.get('-n', LEDGER.namespace, 'jobs')).items[0].metadata.name
  })
  await schedule({ suspend: true })
  const log = await logOf(first)
  t.match(log, /notified +workspace payments\/unused/)
  t.match(log, /waiting +claim payments\/deleted-data/)
  t.match(await kubectl('get', 'events', '--field-selector=reason=PruneNotice'), 'will be deleted after')
  const workspace = await cluster.get('-n', 'payments', 'workspace/unused')
  t.ok(noticeOf(workspace), NOTICE_ANNOTATION)

  // The ledger counts no jump of the clock, so it is told that the days have passed.
  const ledger = JSON.parse((await cluster.get('-n', LEDGER.namespace, 'configmap', LEDGER.name)).data['ledger.json'])
  t.equal(Object.keys(ledger.waits).length, 2)
  for (const id in ledger.waits) ledger.waits[id] = 8 * DAY_MS
  await system('patch', `configmap/${LEDGER.name}`, ...merge({ data: { 'ledger.json': JSON.stringify(ledger) } }))
  const later = await runJob()
  t.match(later, /emptied +claim payments\/deleted-data/)
  t.match(later, /waiting +workspace payments\/unused/, 'the date that its owner was told has not come')
  await t.resolves(kubectl('wait', '--for=delete', 'pvc/deleted-data', '--timeout=60s'))

  const shifted = `globalThis.Date=class extends Date{constructor(...at){super(...at.length?at:[Date.now()+${2 * DAY_MS}])}}`
  const value = `--import=data:text/javascript,${encodeURIComponent(shifted)}`
  t.match(await runJob({ name: 'NODE_OPTIONS', value }), /deleted +workspace payments\/unused/, 'two days later')
  await kubectl('wait', '--for=delete', 'workspace/unused', '--timeout=60s')
  t.ok(trashedAt(await claimOf('unused')))
})
