import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import {
  ClusterRole,
  Namespace,
  PersistentVolumeClaim,
  Pod,
  RoleBinding,
  ValidatingAdmissionPolicyBinding,
} from 'leasehold/sdk'
import t from 'tap'
import { Tenant } from '../../hooks/tenant/index.ts'
import { Workspace } from '../../hooks/workspace/index.ts'
import { distance } from '../../src/client/operations/doctor/limits.ts'
import { Deployment } from '../../src/client/tenants/kinds.ts'
import { CompositeController } from '../../src/manifests/composite-controller.ts'
import { clusterAddon } from '../support/addons.ts'
import { type Cluster, install, needsCluster, STRATEGIES, startCluster } from '../support/cluster.ts'
import { authority, issue } from '../support/hook-server.ts'
import { overlay, tlsSecret } from '../support/overlays.ts'
import { leasehold, until } from '../support/programs.ts'
import { binding, OWNER, object, readyTenant, tenant, tier } from '../support/tenants.ts'
import { workspaceOf } from '../support/workspaces.ts'

const SYSTEM = 'leasehold-system'
const api = { name: 'api', namespace: 'team' }
const runOn =
  (cluster: Cluster) =>
  (...args: string[]) =>
    leasehold(args, { env: { KUBECONFIG: cluster.kubeconfig } })

t.test('a count warns from four fifths of its limit', async (t) => {
  t.same(
    [79, 80, 100].map((used) => distance('Pods', used, 100).level),
    ['ok', 'warning', 'fault'],
  )
})

t.test('doctor and describe', needsCluster(), async (t) => {
  const cluster = await startCluster({ users: { [OWNER]: [] } })
  t.teardown(cluster.stop)
  const { client } = cluster
  const run = runOn(cluster)
  const bundled = await overlay('bundled')
  const deployment = bundled.find(({ kind }) => kind === 'Deployment')
  const lease = object('coordination.k8s.io/v1', 'Lease', SYSTEM, {
    metadata: { name: 'leasehold-stable' },
    spec: { renewTime: '2999-01-01T00:00:00.000000Z' },
  })
  await cluster.apply(
    deployment,
    lease,
    ...bundled.filter(({ metadata }) => metadata.name.startsWith('leasehold-confine-')),
  )
  // The programs run outside this control plane, which has no kubelet.
  await until('its pods', async () => {
    for (const { metadata } of await client.list(Pod, { namespace: SYSTEM })) await cluster.markReady(metadata)
    return (await client.get(Deployment, deployment.metadata)).status?.readyReplicas === 2
  })
  await readyTenant(cluster, tenant('team'))
  const findings = async (...flags: string[]) =>
    JSON.parse((await run('doctor', '-o', 'json', ...flags)).stdout).filter(({ level }) => level !== 'ok')
  let latest: any[] = []
  const finds = async (t: any, check: string, message: RegExp, ...flags: string[]) => {
    const found = () => latest.find((each) => each.check === check && message.test(each.message))
    const askAgain = async () => {
      latest = await findings(...flags)
      return found()
    }
    t.match(found() ?? (await until(`doctor to say ${message}`, askAgain)), { fix: /\w/ }, String(message))
  }

  await t.test('a healthy install has no finding', async (t) => {
    t.same(await findings(), [])
    t.match(await run('doctor'), { code: 0, stdout: /ok +limits +\d+ of 10,000 Namespaces.*0 faults, 0 warnings/s })
  })

  await t.test('describe names the event that blocks a parent, for its member too', async (t) => {
    const huge = {
      schemaVersion: '2.2.2',
      components: [{ name: 'a', container: { image: 'a', cpuRequest: '900', cpuLimit: '900' } }],
    }
    await cluster.apply(workspaceOf('api', { devfile: huge }, 'team'))
    const asMember = (...args: string[]) =>
      leasehold(['describe', ...args], { env: { KUBECONFIG: cluster.kubeconfigs[OWNER] } })
    const blocked = async () => /Blocked by:.*/s.exec((await asMember('workspace/api', '-n', 'team')).stdout)?.[0]
    t.match(
      await until('the event', blocked),
      /SyncError on Workspace team\/api.*exceeded quota.*PersistentVolumeClaim team\/api-data +Pending +yes/s,
    )
    t.match(await run('describe', 'Tenant', 'team'), {
      code: 0,
      stdout: /^Tenant team: Ready for .*RoleBinding team\/leasehold-owner +Present +no/s,
    })
    t.match(await run('describe', 'pod', 'a'), { code: 1, stderr: /"pod" is not a parent/ })
  })

  await t.test('stuck parents', async (t) => {
    await cluster.apply(tenant('lost', { tier: 'missing' }))
    await client.patch(Tenant, { name: 'team' }, { metadata: { labels: { 'leasehold.dev/instance': 'canary' } } })
    await finds(t, 'parents', /^Tenant lost: stalled \(TierNotFound\)/)
    await finds(t, 'parents', /^Tenant team: labelled for a canary that is not installed/)
    await finds(t, 'parents', /^Workspace team\/api: still waiting.*exceeded quota/, '--patience=1s')
    await cluster.controller.stop()
    await cluster.apply(tenant('new'))
    await client.delete(Workspace, api)
    await finds(t, 'parents', /^Tenant new: not synced/, '--patience=1s')
    await finds(t, 'parents', /^Workspace team\/api: stuck in deletion/, '--patience=1s')
    t.equal((await run('doctor')).code, 1)
  })

  await t.test('rights, policies and controllers', async (t) => {
    const role = await client.get(ClusterRole, { name: 'leasehold-tenant-controller' })
    await client.patch(ClusterRole, role.metadata, {
      rules: role.rules?.filter(({ resources }) => `${resources}` !== 'limitranges'),
    })
    await cluster.apply(tier('sre', { roles: [{ name: 'admin', clusterRole: 'admin' }] }))
    await client.delete(ValidatingAdmissionPolicyBinding, { name: 'leasehold-tenant-guards' })
    const objectSelector = { matchLabels: { never: 'matches' } }
    await client.patch(
      ValidatingAdmissionPolicyBinding,
      { name: 'leasehold-tenant-pods' },
      { spec: { matchResources: { objectSelector } } },
    )
    await client.delete(CompositeController, { name: 'leasehold-tier' })
    await client.patch(
      CompositeController,
      { name: 'leasehold-workspace' },
      { metadata: { labels: { 'leasehold.dev/instance': null } } },
    )
    await client.delete(ClusterRole, { name: 'leasehold-viewer-base' })
    await client.delete(ValidatingAdmissionPolicyBinding, { name: 'leasehold-confine-bindings' })
    await cluster.apply({ ...lease, spec: { renewTime: '2020-01-01T00:00:00.000000Z' } })
    await finds(t, 'metacontroller', /does not hold the lease leasehold-stable/)
    await finds(t, 'rights', /^missing: ClusterRole leasehold-viewer-base\./)
    await finds(t, 'rights', /may not get limitranges/)
    await finds(t, 'rights', /may not bind clusterroles admin$/)
    await finds(t, 'policies', /^missing: \w+ leasehold-tenant-guards, \w+ leasehold-confine-bindings\./)
    await finds(t, 'policies', /^edited.*Binding leasehold-tenant-pods$/)
    await finds(t, 'controllers', /^missing: CompositeController leasehold-tier\./)
    await finds(t, 'controllers', /^no Metacontroller selects CompositeController leasehold-workspace/)
  })

  await t.test("Metacontroller's version, strategy and rates", async (t) => {
    const containers = [
      { name: 'metacontroller', image: 'example.com:5000/metacontroller:v4.12.5', args: ['--workers', '50'] },
    ]
    await client.patch(Deployment, deployment.metadata, { spec: { template: { spec: { containers } } } })
    await finds(t, 'metacontroller', /is 4\.12\.5; Leasehold needs 4\.16/)
    await finds(t, 'strategy', /uses dynamic-apply/)
    await finds(t, 'rates', /has --client-go-qps=5 --client-go-burst=10, so/)
    await finds(t, 'tls', /has no SSL_CERT_FILE/)
  })

  await t.test("the shared install's certificates", async (t) => {
    const [ca, other] = [await authority('leasehold-ca'), await authority('leasehold-ca')]
    const server = async (name: string, signer = ca) =>
      tlsSecret('leasehold-server', await issue(signer, name, 'serverAuth'), ca)
    await cluster.apply(...(await overlay('shared')).filter(({ kind }) => kind === 'CompositeController'))
    await finds(t, 'tls', /there is no tls\.crt in Secret leasehold-system\/leasehold-server/)
    await cluster.apply(
      await server('elsewhere', other),
      tlsSecret('leasehold-client', await issue(ca, 'mc', 'clientAuth'), ca),
    )
    await finds(t, 'tls', /leasehold-server is not signed by/)
    await finds(t, 'tls', /does not name leasehold\.leasehold-system\.svc/)
    await cluster.apply(await server('leasehold.leasehold-system.svc'))
    t.same(
      (await findings())
        .filter(({ check, level }) => check === 'tls' && level === 'fault')
        .filter(({ message }) => !/SSL_CERT/.test(message)),
      [],
    )
  })
})

for (const strategy of STRATEGIES) {
  t.test(`uninstall and reinstall, under ${strategy}`, needsCluster(), async (t) => {
    let objects: any[] = []
    const cluster = await startCluster({ strategy, customize: (all) => (objects = all) })
    t.teardown(cluster.stop)
    const { client } = cluster
    const run = runOn(cluster)
    await readyTenant(cluster, tenant('team'))
    await readyTenant(cluster, tenant('brief', { deletionPolicy: 'Delete' }))
    await cluster.apply(workspaceOf('api', {}, 'team'), object('v1', 'Secret', SYSTEM))
    await cluster.markReady(api)
    await cluster.reaches(Workspace, api)
    const data = async () => {
      const refs = [
        [Namespace, { name: 'team' }],
        [Namespace, { name: 'brief' }],
        [PersistentVolumeClaim, { ...api, name: 'api-data' }],
      ] as const
      return Promise.all(
        refs
          .map(async ([kind, ref]) => (await client.get(kind as any, ref)).metadata)
          .map(async (each) => [(await each).uid, (await each).deletionTimestamp]),
      )
    }
    const [before, pod] = [await data(), await client.get(Pod, api)]
    const finalizers = async () =>
      (await cluster.kubectl(['get', 'leasehold', '-A', '-o', 'jsonpath={..finalizers}'])).stdout

    t.match(await run('uninstall'), { code: 1, stderr: /pass --yes/ })
    t.match(await run('uninstall', '--dry-run'), { code: 0, stdout: /To remove:.*CompositeController: leasehold-/s })
    t.match(await finalizers(), 'compositecontroller-leasehold-tenant')
    // This Metacontroller stays up meanwhile, as a shared one does.
    t.match(await run('uninstall', '--yes'), { code: 0, stdout: /Kept Namespace leasehold-system: it holds Secrets/ })
    t.equal(await finalizers(), '')
    t.notOk(await client.find(ClusterRole, { name: 'leasehold-controller' }))
    t.same(await data(), before)
    await t.resolves(cluster.as(OWNER).get(Pod, api), 'members work on')
    await t.rejects(
      cluster.as(OWNER).delete(RoleBinding, { name: 'leasehold-owner', namespace: 'team' }),
      /rule guards/,
    )
    t.match(await run('uninstall', '--yes'), { code: 0 }, 'it can be repeated')

    await cluster.controller.stop()
    await until(
      'the CRDs to go',
      async () => !(await cluster.kubectl(['get', 'crd'])).stdout.includes('metacontroller'),
    )
    cluster.useAccount(await install(cluster, objects))
    cluster.controller.start()
    await readyTenant(cluster, tenant('later'))
    await until('the finalizer', async () => (await client.get(Workspace, api)).metadata.finalizers)
    await cluster.reaches(Workspace, api)
    t.match((await client.get(Pod, api)).metadata, { uid: pod.metadata.uid, generation: pod.metadata.generation })

    await cluster.garbageCollectorKnows(Tenant, tenant('probe'))
    const saved = join(cluster.folder, 'saved.yaml')
    await client.create(
      RoleBinding,
      binding('team', [{ kind: 'ServiceAccount', name: 'default' }], { name: 'leasehold.robot' }),
    )
    await cluster.apply(clusterAddon('operator'))
    t.match(await run('uninstall', '--yes', '--all', saved), { code: 1, stderr: /delete ClusterAddon operator first/ })
    await cluster.kubectl(['delete', 'clusteraddon', 'operator', '--wait=false'])
    await cluster.kubectl([
      'patch',
      'clusteraddon',
      'operator',
      '--type=merge',
      '-p',
      '{"metadata": {"finalizers": null}}',
    ])
    // The fleet has a policy that guards one of its CRDs.
    const fleet = (await overlay('bundled', ['fleet-tenant'])).filter(({ metadata }) => /placement/.test(metadata.name))
    await cluster.apply(...fleet)
    t.match(await run('uninstall', '--yes', '--all', saved), {
      code: 0,
      stderr: /^$/,
    })
    t.match(readFileSync(saved, 'utf8'), /kind: Workspace.*name: leasehold.robot/s)
    const kinds =
      'crd,validatingadmissionpolicies,validatingadmissionpolicybindings,clusterroles,clusterrolebindings,rolebindings'
    t.notMatch((await cluster.kubectl(['get', kinds, '-A', '-o', 'name'])).stdout, 'leasehold')
    await cluster.gone(Pod, api)
    t.same(await data(), before)

    await cluster.controller.stop()
    await until(
      'the CRDs to go',
      async () => !(await cluster.kubectl(['get', 'crd'])).stdout.includes('metacontroller'),
    )
    cluster.useAccount(await install(cluster, objects))
    cluster.controller.start()
    t.match(await cluster.kubectl(['apply', '-f', saved]), { code: 0 })
    t.match(await run('adopt', '--all', '--yes'), { code: 0 })
    await cluster.reaches(Tenant, { name: 'team' })
    await cluster.markReady(api)
    await cluster.reaches(Workspace, api)
    t.same(await data(), before)
  })
}
