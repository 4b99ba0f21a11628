import { join, relative } from 'node:path'
import { parseQuantity } from 'leasehold/sdk'
import t from 'tap'
import { HEADROOM_NAMESPACE, PLACEHOLDER_LABEL } from '../../hooks/headroom/index.ts'
import { LocalCluster, localClusterMissing } from '../support/local-cluster.ts'
import { loadInstallImages, standIn } from '../support/local-cluster-images.ts'
import { ROOT } from '../support/programs.ts'
import { compareWithEtcd, ETCD_DUMP, people, predicted } from '../support/stored.ts'
import { BARE_IMAGE, loadAgentImage, workspaceImagesMissing } from '../support/workspace-images.ts'
import { API_VERSION, classOf, exec, tools, workspaceOf } from '../support/workspaces.ts'

const options = { skip: localClusterMissing() || workspaceImagesMissing(), timeout: 1_800_000 }
/** It has no shell, and no other program either. */
const EMPTY_IMAGE = 'localhost/empty:1'

function reaches(cluster: LocalCluster, ...args: string[]) {
  return cluster.until(args.join(' '), () => cluster.kubectl('wait', '--timeout=5s', ...args))
}

async function workspacePreempts(t: any, cluster: LocalCluster) {
  const [node] = (await cluster.get('nodes')).items
  // Two fit on the node, and a third does not.
  const cpu = `${(parseQuantity(node.status.allocatable.cpu).milli * 35n) / 100n}m`
  const sizes = [{ name: 'big', resources: { requests: { cpu, memory: '64Mi' }, limits: { memory: '256Mi' } } }]
  const spec = { replicas: 2, image: 'localhost/pause:1', prePull: { images: [EMPTY_IMAGE] } }
  await cluster.apply(
    classOf('default', { defaultImage: BARE_IMAGE, editors: [{ name: 'ssh' }], sizes }),
    { apiVersion: API_VERSION, kind: 'Headroom', metadata: { name: 'spare' }, spec },
    { apiVersion: API_VERSION, kind: 'Tenant', metadata: { name: 'payments' }, spec: {} },
  )
  await reaches(cluster, 'headroom/spare', 'tenant/payments', '--for=condition=Ready')
  await t.resolves(
    reaches(cluster, 'headroom/spare', '--for=jsonpath={.status.pulled}=1/1'),
    'an empty image is pulled',
  )

  await cluster.addVolume('api')
  await cluster.apply(workspaceOf('api', {}))
  await reaches(cluster, '-n', 'payments', 'workspace/api', '--for=condition=Ready')
  const pod = await cluster.get('-n', 'payments', 'pod/api')
  const scheduled = pod.status.conditions.find(({ type }: any) => type === 'PodScheduled').lastTransitionTime
  t.comment(
    `scheduled ${(Date.parse(scheduled) - Date.parse(pod.metadata.creationTimestamp)) / 1000} s after its creation`,
  )
  const { items: events } = await cluster.get('-n', HEADROOM_NAMESPACE, 'events', '--field-selector=reason=Preempted')
  t.same(
    events.map(({ message }: any) => message.includes(pod.metadata.uid)),
    [true],
    'it preempted exactly one',
  )
  const states = async () => {
    const { items } = await cluster.get('-n', HEADROOM_NAMESPACE, 'pods', '-l', PLACEHOLDER_LABEL)
    return String(items.map(({ status }: any) => status.conditions?.[0].reason ?? status.phase).sort())
  }
  await t.resolves(
    cluster.until('a placeholder to ask for a node', async () => (await states()) === 'Running,Unschedulable'),
    'whose successor is what an autoscaler acts on',
  )
  await cluster.kubectl('delete', '-n', 'payments', 'workspace/api')
  await t.resolves(reaches(cluster, 'headroom/spare', '--for=condition=Ready'), 'the room is held again')
  await cluster.kubectl('delete', 'headroom/spare')
}

async function storedBytes(t: any, cluster: LocalCluster) {
  const [users, running] = [5, 3]
  const main = tools({
    image: BARE_IMAGE,
    cpuRequest: '20m',
    memoryRequest: '64Mi',
    env: [{ name: 'MODE', value: 'dev' }],
  })
  const database = { name: 'db', container: { image: BARE_IMAGE, command: ['sleep', '9999'], cpuRequest: '10m' } }
  const specs = [
    { editor: 'ssh', devfile: { schemaVersion: '2.2.2', components: [main] } },
    {
      editor: 'ssh',
      devfile: { schemaVersion: '2.2.2', components: [main, database], commands: [exec('test', 'make test')] },
    },
  ]
  const { tenants, workspaces } = people(users, running, specs)
  const create = (items: object[]) =>
    cluster.run(['kubectl', 'create', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }))
  await cluster.kubectl('apply', '-f', 'manifests/base/workspace/defaults.yaml')
  await create(tenants)
  await reaches(cluster, 'tenants', '--all', '--for=condition=Ready')
  for (const index of workspaces.keys()) await cluster.addVolume(`volume-${index}`)
  await create(workspaces)
  for (const { metadata, spec } of workspaces) {
    const phase = `--for=jsonpath={.status.phase}=${spec.started ? 'Running' : 'Stopped'}`
    await reaches(cluster, '-n', metadata.namespace, `workspace/${metadata.name}`, phase)
  }
  compareWithEtcd(t, await predicted(t.testdir(), users, running, specs), await cluster.run(['etcdctl', ...ETCD_DUMP]))
}

t.test('capacity on a real node', options, async (t) => {
  const cluster = await LocalCluster.start(t)
  await loadInstallImages(cluster)
  await loadAgentImage(cluster)
  const empty = await standIn(cluster, 'empty', { copies: { '/data': join(ROOT, '.taprc') } })
  await cluster.load(empty, EMPTY_IMAGE)
  await cluster.install({
    components: [relative(join(cluster.dir, 'install'), join(ROOT, 'manifests/components/headroom'))],
  })
  await t.test('a workspace preempts a placeholder', (t) => workspacePreempts(t, cluster))
  await t.test('running workspaces in etcd', (t) => storedBytes(t, cluster))
})
