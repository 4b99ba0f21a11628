import { join } from 'node:path'
import { controllerOf, isTerminating, Namespace, PersistentVolumeClaim, Pod, RoleBinding } from 'leasehold/sdk'
import t from 'tap'
import { personalTenantName, Tenant } from '../../hooks/tenant/index.ts'
import { Tier } from '../../hooks/tier/index.ts'
import { Workspace } from '../../hooks/workspace/index.ts'
import { canI } from '../../src/client/index.ts'
import { offboard, planOffboarding } from '../../src/client/tenants/offboard.ts'
import { purge } from '../../src/client/tenants/purge.ts'
import { findLeftovers } from '../../src/client/tenants/retained.ts'
import { needsCluster, STRATEGIES, startCluster } from '../support/cluster.ts'
import { ROOT, until } from '../support/programs.ts'
import { member, ours, restricted, tenantTools } from '../support/tenant-commands.ts'

const [DEV, OPS, GUEST] = ['dev@example.com', 'ops@example.com', 'guest@example.com']
const users = { [DEV]: ['staff'], [OPS]: ['staff', 'sre'], [GUEST]: [] }

const binding = (namespace: string, name: string, subjects: object[]) => ({
  apiVersion: RoleBinding.apiVersion,
  kind: 'RoleBinding',
  metadata: { name, namespace },
  roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'leasehold-viewer' },
  subjects,
})

for (const strategy of STRATEGIES) {
  t.test(`joining, leaving and what is left, under ${strategy}`, needsCluster(), async (t) => {
    const cluster = await startCluster({ strategy, users })
    t.teardown(cluster.stop)
    const { client } = cluster
    const { run, tenant, pod, namespace } = tenantTools(cluster)
    const own = personalTenantName(DEV)
    const mayDeploy = (user: string, name: string) =>
      canI(cluster.as(user), { verb: 'create', resource: 'pods', namespace: name })
    const workspace = async (namespace: string, name: string, spec = {}) => {
      await cluster.apply(ours('Workspace', name, spec, { namespace }))
      await until('its pod', () => client.find(Pod, { name, namespace }))
    }
    await cluster.apply(
      ours('Tier', 'personal', { personal: { groups: ['staff'] } }),
      ours('Tier', 'sre', { personal: { groups: ['sre'] }, selfService: {} }),
    )
    for (const name of ['personal', 'sre']) await cluster.reaches(Tier, { name })

    await t.test('join and whoami', async (t) => {
      t.match(await run(DEV, 'whoami'), { stdout: new RegExp(`${DEV}.*staff.*join\` creates ${own}.*personal`, 's') })
      t.match(await run(GUEST, 'join'), { code: 1, stderr: /no Tier that offers guest@example.com/ })
      t.match(await run(OPS, 'join'), { code: 1, stderr: /choose one of personal, sre with --tier/ })
      t.match(await run(DEV, 'join', '--tier', 'sre'), { code: 1, stderr: /Tier sre, rule personal/ })
      t.match(await run('admin', 'join', '--tier', 'absent'), { code: 1, stderr: /"absent" not found/ })
      for (const dry of ['--dry-run', '--dry-run=server']) t.match(await run(DEV, 'join', dry), { stdout: /dry run/ })
      t.same(await client.list(Tenant), [])

      t.match(await run(DEV, 'join'), { code: 0, stdout: /created in Tier personal/ })
      const first = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'first', namespace: own }, spec: restricted() }
      await t.resolves(cluster.as(DEV).create(Pod, first), 'the namespace is usable at once')
      t.match(await run(DEV, 'join'), { code: 0, stdout: /exists/ })
      t.match(await run(DEV, 'join', '--tier', 'sre'), { code: 1, stderr: /already have .* in Tier personal/ })
      t.match(JSON.parse((await run(DEV, 'whoami', '-o', 'json')).stdout), {
        username: DEV,
        tenant: { name: own, tier: 'personal', namespace: own, frozen: false },
      })
      t.match(await run(OPS, 'join', '--tier', 'sre', '-o', 'name'), {
        code: 0,
        stdout: `tenant.leasehold.dev/${personalTenantName(OPS)}\n`,
      })
    })

    await t.test('joining again finds the kept namespace', async (t) => {
      await cluster.garbageCollectorKnows(Tenant, ours('Tenant', 'probe', { namespaces: [] }))
      await client.delete(Tenant, { name: own })
      await until('the link to go', async () => !controllerOf(await client.get(Namespace, { name: own })))
      await until('access to go', async () => !(await mayDeploy(DEV, own)))
      if (strategy === 'dynamic-apply') {
        t.match(await run(DEV, 'join', '--timeout', '2s'), { code: 1, stderr: `leasehold adopt ${own}` })
        t.match(await run('admin', 'adopt', own, '--yes'), { code: 0 })
      }
      t.match(await run(DEV, 'join'), { code: 0 })
      t.ok(await cluster.as(DEV).find(Pod, { name: 'first', namespace: own }))
    })

    await t.test('offboard', async (t) => {
      const group = { kind: 'Group', name: 'auditors', role: 'viewer' }
      await tenant('team', { members: [member(DEV), member(OPS, 'developer'), member(DEV, 'viewer'), group] })
      const tracked = { annotations: { 'argocd.argoproj.io/tracking-id': 'tenants:leasehold.dev/Tenant:/in-git' } }
      await tenant('in-git', { members: [member(OPS), member(DEV, 'developer')] }, tracked)
      await cluster.apply(binding('default', 'extra', [{ kind: 'User', name: DEV }]))
      await workspace(own, 'mine')
      await workspace('team', 'shared')
      await workspace('team', 'theirs', { owner: DEV })
      const guests = [DEV, GUEST].map((name) => ({ kind: 'User', name }))
      await workspace('team', 'lent', { owner: OPS, sharedWith: guests })

      const unasked = await run('admin', 'offboard', DEV)
      t.match(unasked, { code: 1, stderr: /pass --yes/ })
      t.match(unasked.stdout, /Tenant in-git, in Argo CD application tenants\n +spec.members\[1\]: .*"developer"/)
      t.match(unasked.stdout, /RoleBinding default\/extra grants them leasehold-viewer/)
      t.match(unasked.stdout, /identity provider.*auditors/)
      t.match(unasked.stdout, /Tenant team is left with no owner/)
      t.match(await run('admin', 'offboard', DEV, '--dry-run=server'), { code: 0 })
      t.match(await run(OPS, 'offboard', DEV, '--yes'), { code: 1, stderr: /forbidden/ })
      t.ok(await mayDeploy(DEV, 'team'))

      const stale = await planOffboarding(client, OPS)
      await client.patch(Tenant, { name: 'team' }, [
        { op: 'add', path: '/spec/members/0', value: member(GUEST, 'viewer') },
      ])
      const removals = stale.removals.filter((removal) => removal.tenant.metadata.name === 'team')
      t.same(await offboard(client, { ...stale, removals, revoked: [], workspaces: [] }, 60_000), [
        'Tenant team changed after the preview: run the command again',
      ])

      t.match(await run('admin', 'offboard', DEV, '--yes'), { code: 2, stderr: /keeps access to 1 Tenant until Git/ })
      t.same(
        (await client.get(Tenant, { name: 'team' })).spec.members.map(({ name }) => name),
        [GUEST, OPS, 'auditors'],
      )
      await until('the authorizer', async () => !(await mayDeploy(DEV, own)) && !(await mayDeploy(DEV, 'team')))
      t.same([await mayDeploy(DEV, 'in-git'), await mayDeploy(OPS, 'team')], [true, true])
      t.match(await client.get(Workspace, { name: 'mine', namespace: own }), {
        spec: { started: true },
        status: { phase: 'Stopped' },
      })
      const inTeam = (name: string) => ({ name, namespace: 'team' })
      for (const name of ['shared', 'lent']) t.ok(await client.find(Pod, inTeam(name)))
      t.match(await client.get(Workspace, inTeam('theirs')), { status: { phase: 'Stopped' } })
      t.same((await client.get(Workspace, inTeam('lent'))).spec.sharedWith, guests.slice(1))
      t.match(await run(DEV, 'join', '--timeout', '1s'), { code: 1, stderr: /whether you are still a member/ })
      await tenant('in-git', { members: [member(OPS)] }, tracked)
      t.match(await run('admin', 'offboard', DEV), { code: 0, stdout: /a member of no Tenant/ })
    })

    await t.test('retained', async (t) => {
      const account = { kind: 'ServiceAccount', name: 'ci', namespace: 'web-old' }
      const members = [member(OPS), { ...account, role: 'developer' }]
      await tenant('web', { members, namespaces: [{ name: 'web' }, { name: 'web-old', quota: { pods: 5 } }] })
      const staying = { kind: 'ServiceAccount', name: 'app', namespace: 'web' }
      await until('the binding', () => cluster.as(OPS).create(RoleBinding, binding('web', 'ci', [account, staying])))
      await cluster.apply(binding('default', 'ci', [{ kind: 'Group', name: 'system:serviceaccounts:web-old' }]))
      await pod('web-old', 'job', restricted({ resources: { requests: { cpu: '250m' } } }))
      await tenant('web', { members, namespaces: [{ name: 'web' }] })
      await tenant('closed')
      await workspace('closed', 'forgotten')
      await client.delete(Tenant, { name: 'closed' })
      await cluster.gone(Tenant, { name: 'closed' })
      for (const name of ['deleted', 'mounted', 'back']) {
        await workspace('web', name)
        await client.delete(Workspace, { name, namespace: 'web' })
        await cluster.gone(Workspace, { name, namespace: 'web' })
      }
      const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'mounted-data' } }]
      await pod('web', 'reader', restricted({}, { volumes }))
      await namespace('offered', { labels: { 'leasehold.dev/tenant': 'future' } })

      const { items } = JSON.parse((await run('admin', 'retained', 'list', '-o', 'json')).stdout)
      t.same(
        items.map(({ name }: any) => name),
        ['closed', 'web-old', 'web/back-data', 'web/deleted-data', 'web/mounted-data'],
      )
      t.match(items, [
        { reason: 'Tenant deleted', inUse: /Workspace closed\/forgotten/ },
        { reason: 'no longer listed', usage: { pods: '1', 'requests.cpu': '250m' }, slice: { pods: '5' } },
        { reason: 'Workspace deleted', usage: { 'requests.storage': /Gi$/ } },
        {},
        { inUse: 'Pod reader mounts it' },
      ])
      t.match(await run('admin', 'retained', 'list'), { stdout: /\nweb-old +web +1 +250m +128Mi +- +5\// })
      t.match(await run(OPS, 'retained', 'list', '-n', 'web', '-o', 'name'), { code: 0, stdout: /^web\/back-data\n/ })

      // With Metacontroller stopped, this Workspace exists and is not relinked.
      const previewed = (await findLeftovers(client)).filter(({ name }) => name === 'web/back-data')
      await cluster.controller.stop()
      await cluster.apply(ours('Workspace', 'back', {}, { namespace: 'web' }))
      t.match(await purge(client, previewed, {}), [{ refusal: 'it is no longer left behind' }])
      for (const name of ['web', 'offered', 'closed', 'web/back-data', 'web/mounted-data']) {
        t.match(
          await run('admin', 'retained', 'purge', 'web-old', name, '--yes'),
          { code: 1, stderr: /Nothing was deleted/ },
          name,
        )
      }
      cluster.controller.start()
      t.match(await run('admin', 'retained', 'purge', '--all'), { code: 1, stderr: /pass --yes/ })
      t.match(await run('admin', 'retained', 'purge', '--all', '--dry-run=server'), { code: 0 })
      t.equal((await findLeftovers(client)).length, 4)

      const purged = await run('admin', 'retained', 'purge', '--all', '--yes')
      t.match(purged, { code: 0, stdout: /left to you:\n +RoleBinding default\/ci/ }, purged.stderr)
      await cluster.gone(Namespace, { name: 'web-old' })
      await cluster.gone(PersistentVolumeClaim, { name: 'deleted-data', namespace: 'web' })
      t.same(
        (await findLeftovers(client)).map(({ name }) => name),
        ['closed', 'web/mounted-data'],
      )
      t.notOk(isTerminating(await client.get(PersistentVolumeClaim, { name: 'back-data', namespace: 'web' })))
      t.same((await client.get(RoleBinding, { name: 'ci', namespace: 'web' })).subjects, [staying])
      const successor = cluster.as('system:serviceaccount:web-old:ci')
      t.notOk(
        await canI(successor, { verb: 'list', resource: 'pods', namespace: 'web' }),
        'a later owner gains nothing',
      )
    })

    await t.test('imported Capsule Tenants are admitted and become Ready', async (t) => {
      const { stdout } = await run('admin', 'import', 'capsule', join(ROOT, 'test/fixtures/capsule'))
      t.match(await cluster.kubectl(['apply', '--validate=strict', '-f', '-'], stdout), { code: 0 })
      t.match(await cluster.reaches(Tenant, { name: 'payments' }), { status: { budget: { 'requests.cpu': '6500m' } } })
      t.match(await cluster.reaches(Tenant, { name: 'research' }), { status: { budget: { pods: '20' } } })
    })
  })
}
