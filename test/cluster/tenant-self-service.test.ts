import { join } from 'node:path'
import fc from 'fast-check'
import { ClusterRoleBinding, Namespace, NetworkPolicy, Pod, ResourceQuota, sync } from 'leasehold/sdk'
import t from 'tap'
import { Tenant, tenantHook } from '../../hooks/tenant/index.ts'
import { personalTenantName, Tier } from '../../hooks/tier/index.ts'
import { quantityText } from '../support/arbitraries.ts'
import { needsCluster, STRATEGIES, startCluster } from '../support/cluster.ts'
import { ROOT, until } from '../support/programs.ts'
import { NOW, requestFor, settledChildren, stored } from '../support/requests.ts'
import {
  binding,
  create,
  editTenant,
  GUARDS,
  hasAccess,
  kindOf,
  OWNER,
  object,
  pod,
  readyTenant,
  tenant,
  tier,
  tryCreate,
  user,
  verdict,
} from '../support/tenants.ts'

function deployment(namespace: string, replicas: number, spec: object) {
  const labels = { app: 'web' }
  return object('apps/v1', 'Deployment', namespace, {
    spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  })
}

for (const strategy of STRATEGIES) {
  t.test(`what members may do for themselves, under ${strategy}`, needsCluster(), async (t) => {
    const cluster = await startCluster({ strategy })
    t.teardown(cluster.stop)
    const { client } = cluster
    const owner = cluster.as(OWNER)
    const eventually = (t, what: string, attempt: () => Promise<string>, expected: RegExp) =>
      t.resolves(
        until(what, async () => expected.test(await attempt())),
        what,
      )
    await cluster.apply(tier('open', { selfService: { maxNamespaces: 3 }, personal: { groups: ['staff'] } }))

    await t.test('owners edit their namespaces and members, and nothing else', async (t) => {
      await readyTenant(cluster, tenant('closed'))
      t.same(
        await client.list(ClusterRoleBinding, { labelSelector: 'leasehold.dev/tenant' }),
        [],
        'no cluster-wide binding by default',
      )
      const members = [user(OWNER), user('dev@example.com', 'developer')]
      const first = { name: 'team', labels: { cost: '7' } }
      await readyTenant(cluster, tenant('team', { tier: 'open', members, namespaces: [first] }))
      const edit = (patch: object, who = owner, name = 'team') =>
        verdict(who.patch(Tenant, { name }, patch, { dryRun: true }))
      const listing = (...more: object[]) => ({ spec: { namespaces: [first, ...more] } })
      await eventually(
        t,
        'a new member',
        () => edit({ spec: { members: [...members, user('new@example.com')] } }),
        /^admitted$/,
      )
      t.equal(await edit(listing({ name: 'team-a', quota: { cpu: 1 } }, { name: 'team-b' })), 'admitted')
      t.match(
        await edit(listing({ name: 'team-a' }, { name: 'team-b' }, { name: 'team-c' })),
        /Tier open, rule selfService: .* at most 3 namespaces/,
      )
      t.match(await edit(listing({ name: 'teammate' })), /must start with team-/)
      t.match(await edit(listing({ name: 'team-a', labels: { trusted: 'yes' } })), /only the name and quota/)
      t.match(await edit(listing({ name: 'team-a', enforcement: 'Audit' })), /only the name and quota/)
      t.match(
        await edit({ spec: { namespaces: [{ name: 'team' }] } }),
        /only the name and quota/,
        "nor remove an administrator's label",
      )
      t.match(await edit({ spec: { namespaces: [] } }), /may not unlist one that has other settings/)
      t.match(await edit({ spec: { members: [{ kind: 'Group', name: 'system:unauthenticated' }] } }), /not everyone/)
      const fixed = [
        { tier: 'default' },
        { quota: { cpu: 99 } },
        { enforcement: 'Audit' },
        { deletionPolicy: 'Delete' },
        { namespaceLabels: { a: 'b' } },
      ]
      for (const spec of fixed)
        t.match(await edit({ spec }), /only spec.members and spec.namespaces/, JSON.stringify(spec))
      for (const metadata of [{ labels: { a: 'b' } }, { annotations: { a: 'b' } }, { finalizers: null }]) {
        t.match(await edit({ metadata }), /only spec.members and spec.namespaces/, JSON.stringify(metadata))
      }
      t.match(await edit({}, cluster.as('dev@example.com')), /cannot patch resource "tenants"/)
      t.match(await edit({}, owner, 'closed'), /cannot patch resource "tenants"/)
      t.match(await verdict(owner.delete(Tenant, { name: 'team' })), /cannot delete resource "tenants"/)

      for (const name of ['team-a', 'team-b']) {
        await owner.patch(Tenant, { name: 'team' }, listing({ name }))
        await cluster.reaches(Tenant, { name: 'team' })
      }
      t.ok(await hasAccess(cluster, OWNER, 'team-b'))
      t.match(await edit(listing({ name: 'team-c' })), /at most 3/, 'dropping namespaces does not reset the count')
      t.equal(await edit(listing({ name: 'team-a' })), 'admitted', 'but one can be taken back')
      await cluster.server.stop()
      await owner.patch(Tenant, { name: 'team' }, listing())
      t.match(await edit(listing({ name: 'team-c' })), /still being applied/, 'nor can the count be raced')
      cluster.server.start()
      await cluster.reaches(Tenant, { name: 'team' })
      t.same(await cluster.writesDuringResyncs(tenantHook, { name: 'team' }, 2), [])
    })

    await t.test('frozen stops members and their accounts, not the platform', async (t) => {
      await create(owner, binding('team', [{ kind: 'ServiceAccount', name: 'default' }], {}, 'leasehold-developer'))
      const web = await create(owner, deployment('team', 1, pod('team').spec))
      const [running] = (await until('a pod', async () => {
        const pods = await client.list(Pod, { namespace: 'team' })
        return pods.length > 0 && pods
      })) as any[]
      await editTenant(cluster, 'team', { frozen: true })
      const refused = /Tier open, rule frozen: Tenant team is frozen/
      const account = cluster.as('system:serviceaccount:team:default')
      await eventually(t, 'a create', () => tryCreate(owner, object('v1', 'ConfigMap', 'team')), refused)
      t.match(await tryCreate(account, object('v1', 'ConfigMap', 'team')), refused)
      t.equal(await tryCreate(account, object('coordination.k8s.io/v1', 'Lease', 'team')), 'admitted')
      t.match(await verdict(owner.delete(kindOf(web), web.metadata)), refused)
      const scale = {
        method: 'PATCH',
        path: '/apis/apps/v1/namespaces/team/deployments/probe/scale',
        contentType: 'application/merge-patch+json',
      }
      t.match(await verdict(owner.request({ ...scale, body: { spec: { replicas: 0 } } })), refused)
      t.match(
        await verdict(
          owner.request({
            method: 'POST',
            path: `/api/v1/namespaces/team/pods/${running.metadata.name}/exec?command=sh&stdout=true`,
          }),
        ),
        refused,
      )
      t.match(await verdict(owner.patch(Tenant, { name: 'team' }, { spec: { frozen: false } })), /is frozen/)
      t.equal(await verdict(owner.list(Pod, { namespace: 'team' })), 'admitted')
      await client.delete(Pod, running.metadata)
      await t.resolves(until('a new pod', async () => (await client.list(Pod, { namespace: 'team' })).length === 1))
      await editTenant(cluster, 'team', { frozen: false })
      await eventually(t, 'a thaw', () => tryCreate(owner, object('v1', 'ConfigMap', 'team')), /^admitted$/)
      await editTenant(cluster, 'closed', { tier: 'missing', frozen: true }, 'TierNotFound')
      await eventually(
        t,
        'a stalled tenant freezes too',
        () => tryCreate(owner, object('v1', 'ConfigMap', 'closed')),
        /rule frozen/,
      )
    })

    await t.test('a person creates one tenant of their own', async (t) => {
      await cluster.reaches(Tier, { name: 'open' })
      const own = (name: string, spec = {}, metadata = {}) =>
        tenant(personalTenantName(name), { tier: 'open', members: [user(name)], ...spec }, metadata)
      const name = 'dev@example.com'
      const person = cluster.as(name, ['staff'])
      t.match(await tryCreate(cluster.as(name), own(name)), /cannot create resource "tenants"/)
      t.match(await tryCreate(person, own(name, {}, { name: 'second' })), `must be named ${personalTenantName(name)}`)
      t.match(await tryCreate(person, own('other@example.com')), /must be named/)
      for (const other of ['default', 'missing'])
        t.match(await tryCreate(person, own(name, { tier: other })), /offers no personal tenant/)
      for (const members of [[], [user(OWNER)], [user(name), user(OWNER)]])
        t.match(await tryCreate(person, own(name, { members })), /only member must be you/)
      for (const spec of [{ quota: { cpu: 99 } }, { namespaces: [{ name: 'default' }] }, { enforcement: 'Audit' }]) {
        t.match(await tryCreate(person, own(name, spec)), /only spec.tier and spec.members/)
      }
      const robot = 'system:serviceaccount:team:default'
      t.match(await tryCreate(cluster.as(robot, ['staff']), own(robot)), /only people/)
      const { metadata } = await person.create(Tenant, own(name))
      await cluster.reaches(Tenant, metadata)
      t.ok(await hasAccess(cluster, name, metadata.name))
      const share = (role: string) =>
        verdict(
          person.patch(Tenant, metadata, { spec: { members: [user(name), user(OWNER, role)] } }, { dryRun: true }),
        )
      await eventually(t, 'sharing', () => share('developer'), /^admitted$/)
      t.match(await share('owner'), /keeps its one owner/)

      const generated = fc.sample(fc.stringMatching(/^[A-Za-z0-9][A-Za-z0-9@.:#/_+-]{0,200}$/), {
        seed: 4,
        numRuns: 20,
      })
      for (const odd of [
        'a.b',
        'a-b',
        'https://login.example.com#12345',
        'Ünï@example.com',
        '名前',
        `${'x'.repeat(200)}@example.com`,
        ...generated,
      ]) {
        t.equal(
          await tryCreate(cluster.as(odd, ['staff']), own(odd)),
          'admitted',
          `the policy and the client agree on ${odd.slice(0, 30)}`,
        )
      }
    })

    // One refused write would keep back whatever else it carried: a revocation, a freeze or a budget cut.
    await t.test('the API server accepts every child of any spec that an owner may write', async (t) => {
      const text = fc.oneof(fc.stringMatching(/^[a1.:/_-]{1,5}$/), fc.string({ unit: 'binary', minLength: 1 }))
      const member = fc.oneof(
        fc.record({ kind: fc.constantFrom('User', 'Group'), name: text, role: fc.constant('owner') }),
        fc.record({
          kind: fc.constant('ServiceAccount'),
          name: text,
          namespace: fc.constant('team'),
          role: fc.constant('owner'),
        }),
      )
      const resource = fc.oneof(
        fc.stringMatching(/^(count\/|requests\.a\/|a\.k8s\.io\/)[a.-]{0,3}(cpu)?$/),
        fc.constantFrom('cpu', 'pods', 'limits.cpu', 'hugepages-2Mi'),
      )
      const specs = fc.sample(
        fc.record({
          members: fc.array(member, { maxLength: 3 }),
          quota: fc.dictionary(resource, quantityText, { maxKeys: 2 }),
        }),
        { seed: 1, numRuns: 60 },
      )
      const crowd = Array.from({ length: 2048 }, (_, index) => user(`system:${index}`.padEnd(253, '<')))
      await readyTenant(cluster, tenant('fuzz'))
      const settled = settledChildren(tenantHook, tenant('fuzz', { members: [] }))
      const refusals: string[] = []
      for (const { members, quota } of [...specs, { members: crowd, quota: {} }]) {
        const parent = tenant('fuzz', { members, frozen: true, namespaces: [{ name: 'fuzz', quota }] })
        for (const child of sync(tenantHook, requestFor(tenantHook, parent, settled), NOW).response.children) {
          const { ownerReferences: _, ...metadata } = stored(tenantHook, child).metadata
          const answer = await verdict(
            client.apply(kindOf(child), { ...child, metadata }, { dryRun: true, force: true }),
          )
          if (answer !== 'admitted') refusals.push(answer.slice(0, 300))
        }
      }
      t.same(refusals, [])
    })

    await t.test('two namespaces scaled at once stay within the budget (Capsule #49, #362)', async (t) => {
      const names = ['race-a', 'race-b']
      await readyTenant(cluster, tenant('race', { quota: { pods: 10 }, namespaces: names.map((name) => ({ name })) }))
      await Promise.all(names.map((name) => create(owner, deployment(name, 10, pod(name).spec))))
      const pods = async () =>
        Promise.all(names.map(async (namespace) => (await client.list(Pod, { namespace })).length))
      await until('use in status', async () => (await client.get(Tenant, { name: 'race' })).status?.used?.pods === '10')
      const moved = [{ name: 'race-a', quota: { pods: 1 } }, { name: 'race-b' }]
      const { status } = await editTenant(cluster, 'race', { namespaces: moved })
      const hard = async () =>
        (await client.get(ResourceQuota, { name: 'leasehold', namespace: 'race-b' })).status?.hard?.pods
      t.same([await pods(), await hard()], [[5, 5], '5'], 'a slice that is still in use does not move')
      t.match(status.warnings, [/slices of pods are short/])
      await client.request({ method: 'DELETE', path: '/api/v1/namespaces/race-a/pods' })
      await t.resolves(until('the slice to move', async () => (await hard()) === '9'))
    })

    await t.test('a namespace adopted under Audit keeps working (and Capsule #2022)', async (t) => {
      await create(
        client,
        object('v1', 'Namespace', undefined, { metadata: { name: 'legacy', labels: { theirs: 'label' } } }),
      )
      const unruly = {
        containers: [{ name: 'web', image: 'nginx:1', imagePullPolicy: 'Never' }],
        tolerations: [{ operator: 'Exists' }],
      }
      const web = await create(client, deployment('legacy', 2, unruly))
      // The label alone, with no owner yet, must neither break the namespace nor lock administrators out of it.
      await client.patch(Namespace, { name: 'legacy' }, { metadata: { labels: { 'leasehold.dev/tenant': 'legacy' } } })
      await until('its pods', async () => (await client.list(Pod, { namespace: 'legacy' })).length === 2)
      t.equal(await tryCreate(client, object('v1', 'Pod', 'legacy', { spec: unruly })), 'admitted')
      const { metadata } = await client.create(Tenant, tenant('legacy', { enforcement: 'Audit', quota: { pods: 1 } }))
      if (strategy === 'dynamic-apply')
        await client.patch(Namespace, { name: 'legacy' }, { metadata: { labels: { 'controller-uid': metadata.uid } } })
      await cluster.reaches(Tenant, metadata)
      for (const kind of GUARDS) t.same(await client.list<any>(kind, { namespace: 'legacy' }), [], `no ${kind.kind}`)

      await owner.patch(kindOf(web), web.metadata, [
        { op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'nginx:2' },
      ])
      const rolledOut = until('the rollout', async () => {
        const pods = await client.list(Pod, { namespace: 'legacy' })
        for (const { metadata, status } of pods) if (status?.phase !== 'Running') await cluster.markReady(metadata)
        return pods.length === 2 && pods.every(({ spec }) => spec?.containers[0]?.image === 'nginx:2')
      })
      await t.resolves(rolledOut)
      const watcher = cluster.as(OWNER)
      t.equal(await tryCreate(watcher, object('v1', 'Pod', 'legacy', { spec: unruly })), 'admitted')
      for (const warning of [/PodSecurity/, /rule pullPolicies/, /rule tolerations/])
        t.match(watcher.warnings.join('\n'), warning)

      await editTenant(cluster, 'legacy', { enforcement: 'Enforce' })
      t.match(await tryCreate(owner, object('v1', 'Pod', 'legacy', { spec: unruly })), /violates PodSecurity/)
      t.ok(await client.find(NetworkPolicy, { name: 'leasehold', namespace: 'legacy' }))
      t.match((await client.get(Namespace, { name: 'legacy' })).metadata.labels, { theirs: 'label' })
    })

    await t.test(
      'the example Tiers work, and a named role binds only what the controller may bind (CVE-2026-22872)',
      async (t) => {
        t.match(await cluster.kubectl(['apply', '-f', join(ROOT, 'manifests/examples/tiers')]), { code: 0 })
        for (const name of ['developers', 'sre', 'hardware', 'batch'])
          await readyTenant(cluster, tenant(`${name}-team`, { tier: name }))
        await editTenant(cluster, 'sre-team', { members: [user('pager@example.com', 'responder')] })
        t.ok(await hasAccess(cluster, 'pager@example.com', 'sre-team'))
        await cluster.apply(tier('greedy', { roles: [{ name: 'root', clusterRole: 'cluster-admin' }] }))
        await client.create(Tenant, tenant('greedy', { tier: 'greedy', members: [user('root@example.com', 'root')] }))
        await until('the refusal', () =>
          cluster.controllerWrites().some(({ uri, code }) => uri.includes('/greedy/rolebindings') && code === 403),
        )
        t.notOk(await hasAccess(cluster, 'root@example.com', 'greedy'))
      },
    )
  })
}
