import t from 'tap'
import { STRATEGIES } from '../support/cluster.ts'
import { authority, issue } from '../support/hook-server.ts'
import { LocalCluster, localClusterMissing } from '../support/local-cluster.ts'
import { loadInstallImages } from '../support/local-cluster-images.ts'
import { overlay, tlsSecret } from '../support/overlays.ts'

const options = { skip: localClusterMissing(), timeout: 1_800_000 }
const SYSTEM = ['-n', 'leasehold-system']
const apiVersion = 'leasehold.dev/v1alpha1'

const workspace = (started: boolean) => ({
  apiVersion,
  kind: 'Workspace',
  metadata: { name: 'api', namespace: 'payments' },
  spec: {
    started,
    editor: 'none',
    devfile: { schemaVersion: '2.2.2', components: [{ name: 'tools', container: { image: 'localhost/busybox:1' } }] },
  },
})

function reaches(cluster: LocalCluster, ...args: string[]) {
  return cluster.until(args.join(' '), () => cluster.kubectl('wait', '--timeout=5s', '-n', 'payments', ...args))
}

async function newTenantIsServed(cluster: LocalCluster, name: string) {
  await cluster.apply({ apiVersion, kind: 'Tenant', metadata: { name }, spec: {} })
  await reaches(cluster, `tenant/${name}`, '--for=condition=Ready')
}

async function keepsAFile(t: any, cluster: LocalCluster) {
  const pods = async () => (await cluster.get('pods', '-n', 'payments')).items
  const inPod = async (script: string) =>
    cluster.kubectl('exec', '-n', 'payments', (await pods())[0].metadata.name, '--', 'sh', '-c', script)
  const become = async (started: boolean, phase: string) => {
    await cluster.apply(workspace(started))
    await reaches(cluster, 'workspace/api', `--for=jsonpath={.status.phase}=${phase}`)
  }
  await cluster.addVolume('first')
  // With no idle stop it needs no agent, whose image takes long to build.
  await cluster.kubectl('patch', 'workspaceclass/default', '--type=merge', '-p', '{"spec":{"idle":{"seconds":0}}}')
  await cluster.kubectl('apply', '-f', 'manifests/examples/tenant.yaml')
  await reaches(cluster, 'tenant/payments', '--for=condition=Ready')
  await become(true, 'Running')
  await inPod('echo kept >/projects/note; echo lost >/tmp/note')
  await become(false, 'Stopped')
  t.same(await pods(), [])
  await become(true, 'Running')
  t.equal(await inPod('cat /projects/note; ls /tmp'), 'kept\n')
}

async function leasePassesOn(t: any, cluster: LocalCluster) {
  const holder = async () => (await cluster.get(...SYSTEM, 'lease/leasehold-stable')).spec.holderIdentity.split('_')[0]
  const before = await holder()
  // The kubelet restarts it, so it is killed for as long as it keeps coming back.
  await cluster.until('the lease to move', async () => {
    const { status } = await cluster.get(...SYSTEM, `pod/${before}`)
    const { containerID, state } = status.initContainerStatuses.find(({ name }: any) => name === 'hooks')
    const kill = ['ctr', '-n', 'k8s.io', 'tasks', 'kill', '-s', 'SIGKILL', containerID.split('//')[1]]
    if (state.running) await cluster.run(kill)
    return (await holder()) !== before
  })
  await t.resolves(newTenantIsServed(cluster, 'after-failover'))
  t.not(await holder(), before)
}

for (const strategy of STRATEGIES) {
  t.test(`the bundled install, under ${strategy}`, options, async (t) => {
    const cluster = await LocalCluster.start(t)
    await loadInstallImages(cluster)
    const path = '/spec/template/spec/containers/0/args/-'
    const patch = JSON.stringify([{ op: 'add', path, value: `--apply-strategy=${strategy}` }])
    await cluster.install(strategy === 'dynamic-apply' ? { patches: [{ target: { kind: 'Deployment' }, patch }] } : {})
    await t.test('a workspace runs, and a file survives stop and start', (t) => keepsAFile(t, cluster))
    await t.test('the strategy is the one asked for', async (t) => {
      const { annotations = {} } = (await cluster.get('namespace/payments')).metadata
      t.equal('metacontroller.k8s.io/last-applied-configuration' in annotations, strategy === 'dynamic-apply')
    })
    await t.test('a dead hook server costs its pod the lease', (t) => leasePassesOn(t, cluster))
  })
}

/** Somebody else's Metacontroller, with the rights that its own manifests give it. */
function theirMetacontroller(image: string) {
  const metadata = { name: 'metacontroller', namespace: 'metacontroller' }
  const container = { name: 'metacontroller', image, command: ['/usr/bin/metacontroller'] }
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'metacontroller' } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRoleBinding',
      metadata: { name: 'metacontroller' },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'ServiceAccount', ...metadata }],
    },
    {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata,
      spec: { serviceAccountName: 'metacontroller', containers: [container] },
    },
  ]
}

t.test('the shared install serves through its Service, also after a rolling restart', options, async (t) => {
  const cluster = await LocalCluster.start(t)
  await loadInstallImages(cluster)
  await cluster.applyCrds()
  // cert-manager is not here, so the test writes the Secrets that its Certificates ask for.
  const objects = await overlay('shared')
  await cluster.apply(...objects.filter((object) => !object.apiVersion.startsWith('cert-manager.io/')))
  const ca = await authority('leasehold-ca')
  for (const { spec } of objects.filter(({ kind, spec }) => kind === 'Certificate' && !spec.isCA)) {
    const use = spec.usages.includes('server auth') ? 'serverAuth' : 'clientAuth'
    await cluster.apply(tlsSecret(spec.secretName, await issue(ca, spec.commonName, use), ca))
  }
  await cluster.rolledOut()
  const bundled = (await overlay('bundled')).find(({ kind }) => kind === 'Deployment')
  await cluster.apply(...theirMetacontroller(bundled.spec.template.spec.containers[0].image))
  await t.resolves(newTenantIsServed(cluster, 'first'))
  await cluster.kubectl('rollout', 'restart', ...SYSTEM, 'deployment/leasehold')
  await cluster.rolledOut()
  await t.resolves(newTenantIsServed(cluster, 'second'))
})
