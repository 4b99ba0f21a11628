import t from 'tap'
import { LocalCluster, localClusterMissing } from '../support/local-cluster.ts'
import { loadInstallImages } from '../support/local-cluster-images.ts'
import { blocksOf } from '../support/manual.ts'
import { CLI } from '../support/programs.ts'
import { tenant } from '../support/tenants.ts'
import { loadWorkspaceImages } from '../support/workspace-images.ts'
import { workspaceOf } from '../support/workspaces.ts'

const options = { skip: localClusterMissing(), timeout: 1_800_000 }
const SYSTEM = ['-n', 'leasehold-system']
const API = ['-n', 'payments', 'workspace/api']
const devfile = { schemaVersion: '2.2.2', components: [{ name: 'tools', container: { image: 'localhost/busybox:1' } }] }

t.test('a workspace runs on through a canary, an upgrade, an uninstall and a reinstall', options, async (t) => {
  const cluster = await LocalCluster.start(t)
  await loadInstallImages(cluster)
  await loadWorkspaceImages(cluster)
  await cluster.addVolume('first')
  const leasehold = (...args: string[]) => cluster.run([process.execPath, CLI, ...args])
  const inPod = (script: string) =>
    cluster.kubectl('exec', '-n', 'payments', 'api', '-c', 'tools', '--', 'sh', '-c', script)
  const ready = (...what: string[]) =>
    cluster.until(what.join(' '), () => cluster.kubectl('wait', '--for=condition=Ready', '--timeout=5s', ...what))
  const rolledOut = (name: string) =>
    cluster.until(name, () => cluster.kubectl('rollout', 'status', ...SYSTEM, `deployment/${name}`, '--timeout=10s'))

  // Its `up` needs the internet. The workspace tests run that against a Git host of their own.
  const readme = (blocksOf('README.md', 'sh')[1] as string).split('\n').filter((line) => line.startsWith('kubectl'))
  for (const line of readme) await t.resolves(cluster.run(['sh', '-c', line]), line)
  await cluster.apply(workspaceOf('api', { editor: 'none', devfile }, 'payments'))
  await ready(...API)
  await inPod('echo kept >/projects/note; echo running >/tmp/note')
  const work = async () => {
    const { metadata, status } = await cluster.get('-n', 'payments', 'pod/api')
    const containers = status.containerStatuses.map(({ containerID }: any) => containerID)
    return { uid: metadata.uid, containers, files: await inPod('cat /projects/note /tmp/note') }
  }
  const before = await work()
  t.equal(before.files, 'kept\nrunning\n')
  let served = 0
  const untouched = async (step: string, labels = {}) => {
    const parent = tenant(`new-${served++}`)
    await cluster.apply({ ...parent, metadata: { ...parent.metadata, labels } })
    await ready(`tenant/${parent.metadata.name}`)
    await ready(...API)
    t.same(await work(), before, step)
    await cluster.kubectl('delete', `tenant/${parent.metadata.name}`)
  }
  const heldBy = (suffix: string) =>
    cluster.until(`the finalizers to end in "${suffix}"`, async () => {
      const { items } = await cluster.get('-n', 'payments', 'tenant/payments', 'workspace/api')
      const wanted = ({ kind }: any) => `metacontroller.io/compositecontroller-leasehold-${kind.toLowerCase()}${suffix}`
      return items.every((item: any) => `${item.metadata.finalizers}` === wanted(item))
    })

  await cluster.kubectl('apply', '-k', 'manifests/overlays/canary')
  await rolledOut('leasehold-canary')
  await cluster.kubectl('label', '-n', 'payments', 'tenant/payments', 'workspace/api', 'leasehold.dev/instance=canary')
  await heldBy('-canary')
  await untouched('on the canary', { 'leasehold.dev/instance': 'canary' })
  await cluster.kubectl('label', '-n', 'payments', 'tenant/payments', 'workspace/api', 'leasehold.dev/instance-')
  await heldBy('')
  await cluster.kubectl('delete', '-k', 'manifests/overlays/canary')
  await untouched('back on the stable instance')

  const { image } = (await cluster.get(...SYSTEM, 'deployment/leasehold')).spec.template.spec.initContainers[0]
  await cluster.run(['ctr', '-n', 'k8s.io', 'images', 'tag', image, 'localhost/leasehold:next'])
  await cluster.install({ images: [{ name: 'localhost/leasehold', newTag: 'next' }] })
  await untouched('after a rolling upgrade')

  await t.test('a heap snapshot comes out as the manual says', async (t) => {
    const [{ metadata }] = (await cluster.get(...SYSTEM, 'pods')).items.filter(
      (pod: any) => !pod.metadata.deletionTimestamp,
    )
    const [setUp, signal, copy] = (blocksOf('docs/monitoring.md', 'sh')[0] as string)
      .replace('POD', metadata.name)
      .split('\n')
    await cluster.run(['sh', '-c', `${setUp}\n${signal}`])
    await cluster.until('the log line', async () =>
      /wrote a heap/.test(await cluster.kubectl('logs', ...SYSTEM, metadata.name, '-c', 'hooks')),
    )
    t.match(
      await cluster.run(['sh', '-c', `cd ${cluster.dir}\n${setUp}\n${copy}\nhead -c 30 hooks.heapsnapshot`]),
      '{"snapshot"',
    )
  })

  t.match(await leasehold('uninstall', '--yes'), 'Removed the accounts')
  t.notMatch(await cluster.kubectl('get', 'namespaces,crds', '-o', 'name'), /leasehold-system|metacontroller/)
  t.equal(await cluster.kubectl('get', 'leasehold', '-A', '-o', 'jsonpath={..finalizers}'), '')
  t.same(await work(), before, 'while uninstalled')
  await cluster.install()
  await heldBy('')
  await untouched('after the reinstall')

  await t.test('doctor finds nothing, and then each of six planted faults', async (t) => {
    const doctor = async () => {
      const report = await cluster.run(['sh', '-c', `"${process.execPath}" "${CLI}" doctor -o json || true`])
      return JSON.parse(report).filter(({ level }: any) => level !== 'ok')
    }
    t.same(await doctor(), [])
    await cluster.apply(tenant('lost', { tier: 'missing' }))
    await cluster.kubectl('wait', '--for=condition=Stalled', 'tenant/lost')
    await cluster.kubectl('delete', 'validatingadmissionpolicybinding', 'leasehold-tenant-guards')
    await cluster.kubectl('delete', 'clusterrole', 'leasehold-workspace-controller')
    const container = '/spec/template/spec/containers/0'
    const patch = [
      { op: 'add', path: `${container}/args/-`, value: '--apply-strategy=dynamic-apply' },
      { op: 'add', path: `${container}/args/-`, value: '--client-go-qps=5' },
      { op: 'remove', path: `${container}/env` },
    ]
    await cluster.kubectl('patch', ...SYSTEM, 'deployment/leasehold', '--type=json', '-p', JSON.stringify(patch))
    const found = await doctor()
    const planted = {
      parents: /Tenant lost: stalled \(TierNotFound\)/,
      policies: /missing: \w+ leasehold-tenant-guards/,
      rights: /may not get workspaces/,
      strategy: /dynamic-apply/,
      rates: /--client-go-qps=5,/,
      tls: /no SSL_CERT_FILE/,
    }
    for (const [check, message] of Object.entries(planted)) {
      t.match(
        found.find((finding: any) => finding.check === check),
        { message, fix: /\w/ },
        check,
      )
    }
    t.same(await work(), before)
  })
})
