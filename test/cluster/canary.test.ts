import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ClusterRole, Pod } from 'leasehold/sdk'
import t from 'tap'
import { hooks } from '../../hooks/index.ts'
import { Tenant, tenantHook } from '../../hooks/tenant/index.ts'
import { Tier } from '../../hooks/tier/index.ts'
import { Workspace, WorkspaceClass, workspaceHook } from '../../hooks/workspace/index.ts'
import { CompositeController } from '../../src/manifests/composite-controller.ts'
import { applyAll, CONTROLLER, needsCluster, STRATEGIES, startCluster } from '../support/cluster.ts'
import { CONTROL_PLANE, startControlPlane } from '../support/control-plane.ts'
import { serveForTest } from '../support/hook-server.ts'
import { overlay } from '../support/overlays.ts'
import { CLI, daemon, leasehold, needs, ROOT, until } from '../support/programs.ts'
import { OWNER, readyTenant, tenant } from '../support/tenants.ts'
import { workspaceOf } from '../support/workspaces.ts'

const labelled = (value: string | null) => ({ metadata: { labels: { 'leasehold.dev/instance': value } } })

t.test('one apply installs on an empty cluster, and the pod registers the rest', needs(...CONTROL_PLANE), async (t) => {
  const plane = await startControlPlane()
  t.teardown(plane.stop)
  const { client } = plane
  const asThePod = (...flags: string[]) =>
    leasehold(['register', '--wait=120', '--as', CONTROLLER, ...flags], { env: { KUBECONFIG: plane.kubeconfig } })
  const controllers = async () => (await client.list(CompositeController)).map(({ metadata }) => metadata.name)
  const log = join(plane.folder, 'register.log')
  daemon(process.execPath, [CLI, 'register', '--wait=300', '--as', CONTROLLER], log, { KUBECONFIG: plane.kubeconfig })
  const says = (text: string) => until(text, () => readFileSync(log, 'utf8').includes(text))
  await says('waiting: ')
  const bundled = join(ROOT, 'manifests/overlays/bundled')
  t.match(await plane.kubectl(['apply', '-k', bundled]), { code: 0, stderr: /^$/ })
  await t.resolves(
    says('CompositeController leasehold-workspace applied'),
    'also when it starts before its CRDs and rights arrive',
  )
  t.same(await controllers(), ['leasehold-tenant', 'leasehold-tier', 'leasehold-workspace'])
  t.match(await plane.kubectl(['diff', '-k', bundled]), { code: 0, stdout: /^$/ }, 'nothing shows as drift')

  await t.test('an upgrade renews a default only while nobody has edited or deleted it', async (t) => {
    const ref = { name: 'default' }
    const shipped = await client.get(WorkspaceClass, ref)
    const older = { ...WorkspaceClass.shipped[0], spec: { ...shipped.spec, agentImage: 'example.com/older:1' } } as any
    await client.apply(WorkspaceClass, older, { fieldManager: 'leasehold-register' })
    await client.delete(Tier, ref)
    await asThePod()
    t.equal((await client.get(WorkspaceClass, ref)).spec.agentImage, shipped.spec.agentImage)
    t.notOk(await client.find(Tier, ref))
    const { metadata } = await client.create(Tenant, tenant('served'))
    const conditions = [{ type: 'Ready', status: 'False', reason: 'TierNotFound', message: '', lastTransitionTime: '' }]
    await plane.kubectl([
      'patch',
      'tenant',
      metadata.name,
      '--subresource=status',
      '--type=merge',
      '-p',
      JSON.stringify({ status: { conditions } }),
    ])
    await plane.kubectl(['delete', 'compositecontrollers', '--all'])
    await asThePod()
    t.notOk(await client.find(Tier, ref), 'nor does a reinstall bring it back')
    await client.patch(WorkspaceClass, ref, { spec: { agentImage: 'example.com/theirs:1' } })
    t.match(await asThePod(), { code: 0 })
    t.equal((await client.get(WorkspaceClass, ref)).spec.agentImage, 'example.com/theirs:1')
  })

  await t.test('the canary has a twin of each controller, and they go with its overlay', async (t) => {
    await applyAll(plane, await overlay('bundled', ['headroom']))
    await asThePod('--with=headroom')
    const stable = await controllers()
    t.ok(stable.includes('leasehold-headroom'))
    const canary = join(ROOT, 'manifests/overlays/canary')
    t.match(await plane.kubectl(['apply', '-k', canary]), { code: 0 })
    t.match(await asThePod('--instance=canary'), { code: 0 })
    t.same(await controllers(), stable.flatMap((name) => [name, `${name}-canary`]).sort())
    await plane.kubectl(['delete', '-k', canary])
    await until('the garbage collector', async () => (await controllers()).length === stable.length)
    t.same(await controllers(), stable)
  })
})

for (const strategy of STRATEGIES) {
  t.test(`to the canary and back, under ${strategy}`, needsCluster(), async (t) => {
    const cluster = await startCluster({ strategy })
    t.teardown(cluster.stop)
    const { client, tls } = cluster
    const { server } = await serveForTest(t, {
      tlsCert: tls.cert,
      tlsKey: tls.key,
      hooks,
      now: () => new Date(),
    })
    await client.create(ClusterRole, {
      apiVersion: ClusterRole.apiVersion,
      kind: 'ClusterRole',
      metadata: { name: 'leasehold-canary' },
    })
    const env = { KUBECONFIG: cluster.kubeconfig }
    t.match(await leasehold(['register', '--instance=canary', `--url=${server.origin}`], { env }), { code: 0 })
    const [team, ref] = [{ name: 'team' }, { name: 'api', namespace: 'team' }]
    await readyTenant(cluster, tenant('team'))
    await cluster.apply(workspaceOf('api', {}, 'team'))
    await cluster.markReady(ref)
    await cluster.reaches(Workspace, ref)
    await t.rejects(cluster.as(OWNER).patch(Workspace, ref, labelled('canary')), { message: /only administrators/ })

    const children = async () => {
      const kinds = 'namespaces,resourcequotas,limitranges,networkpolicies,rolebindings,pods,pvc'
      const { stdout } = await cluster.kubectl(['get', kinds, '-A', '-o', 'json'])
      return JSON.parse(stdout).items.map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp])
    }
    const before = await children()
    const move = async (value: string | null) => {
      for (const [hook, parent] of [
        [tenantHook, team],
        [workspaceHook, ref],
      ] as const) {
        await client.patch(hook.parent as any, parent, labelled(value))
        const finalizer = `metacontroller.io/compositecontroller-${hook.installName}${value ? '-canary' : ''}`
        await until(
          finalizer,
          async () => `${(await client.get(hook.parent as any, parent)).metadata.finalizers}` === finalizer,
        )
      }
      await cluster.quiet()
    }
    const isServed = async (member: string) => {
      await client.patch(Tenant, team, {
        spec: {
          members: [
            { kind: 'User', name: OWNER, role: 'owner' },
            { kind: 'User', name: member, role: 'owner' },
          ],
        },
      })
      await cluster.reaches(Tenant, team)
      return until('the new member', () => cluster.as(member).get(Pod, ref))
    }

    await move('canary')
    await cluster.server.stop()
    await t.resolves(isServed('first@example.com'), 'the canary serves it while the stable server is down')
    cluster.server.start()
    await move(null)
    await server.close()
    await t.resolves(isServed('second@example.com'), 'and the stable one while the canary is down')
    t.same(await children(), before)
    t.same(
      cluster.controllerWrites().filter(({ verb }) => verb === 'delete'),
      [],
    )
    await t.resolves(cluster.reaches(Workspace, ref))
  })
}
