import {
  ClusterRole,
  ClusterRoleBinding,
  Namespace,
  PersistentVolumeClaim,
  Pod,
  RoleBinding,
  typeOf,
} from 'leasehold/sdk'
import t from 'tap'
import { tenantHook } from '../../hooks/tenant/index.ts'
import { tierHook } from '../../hooks/tier/index.ts'
import { workspaceHook } from '../../hooks/workspace/index.ts'
import { CONTROLLER, needsCluster, startCluster } from '../support/cluster.ts'
import { overlay } from '../support/overlays.ts'
import { until } from '../support/programs.ts'

const [Tenant, Workspace] = [tenantHook.parent, workspaceHook.parent]
const ROLE = 'leasehold-viewer'
const users = (count: number) => Array.from({ length: count }, (_, n) => ({ kind: 'User', name: `u${n}@example.com` }))
const roleRef = (name: string) => ({ apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name })
const make = (kind: any, metadata: object, rest: object = {}): any => ({ ...typeOf(kind), metadata, ...rest })
const pod = (namespace: string) =>
  make(Pod, { namespace, name: 'p' }, { spec: { containers: [{ name: 'c', image: 'example.com/a' }] } })
const binding = (namespace: string, subjects = users(1)) =>
  make(RoleBinding, { namespace, name: 'b' }, { roleRef: roleRef(ROLE), subjects })
const workspace = (namespace: string) =>
  make(Workspace, { namespace, name: 'api' }, { spec: { editor: 'none', devfile: { schemaVersion: '2.2.2' } } })

t.test("the bundled overlay confines Metacontroller's account", needsCluster(), async (t) => {
  const policies = (await overlay('bundled')).filter(({ metadata }) => metadata.name.startsWith('leasehold-confine-'))
  const cluster = await startCluster({ customize: (all) => [...policies, ...all] })
  t.teardown(cluster.stop)
  const [admin, account] = [cluster.client, cluster.as(CONTROLLER)]
  const label = { metadata: { labels: { note: 'x' } } }
  await cluster.apply(
    make(Namespace, { name: 'foreign' }),
    make(Tenant, { name: 'team' }, { spec: { members: [{ ...users(1)[0], role: 'owner' }] } }),
  )
  await cluster.reaches(Tenant, { name: 'team' })

  await t.test('pods', async (t) => {
    await t.rejects(account.create(Pod, pod('foreign')), { message: /foreign belongs to no Tenant/ })
    const { metadata } = await admin.create(Pod, pod('foreign'))
    const image = { spec: { containers: [{ name: 'c', image: 'example.com/b' }] } }
    const replace = async (change: (current: any) => void) => {
      const body: any = await admin.get(Pod, metadata)
      change(body)
      return account.request({ method: 'PUT', path: '/api/v1/namespaces/foreign/pods/p', body })
    }
    await t.rejects(
      replace((body) => Object.assign(body.spec.containers[0], image.spec.containers[0])),
      { message: /belongs to no Tenant/ },
    )
    await t.resolves(account.patch(Pod, metadata, label))
    t.ok(await account.delete(Pod, metadata))
  })

  await t.test('bindings', async (t) => {
    await t.resolves(account.create(RoleBinding, binding('team')))
    await t.rejects(account.create(RoleBinding, binding('foreign')), { message: /grants nothing in it/ })
    const { metadata } = await admin.create(RoleBinding, binding('foreign', users(2000)))
    await t.resolves(account.patch(RoleBinding, metadata, label))
    await t.resolves(account.patch(RoleBinding, metadata, { subjects: users(1999) }), 'removing one of thousands')
    await t.rejects(account.patch(RoleBinding, metadata, { subjects: users(2000) }), { message: /grants nothing/ })
    await t.resolves(account.patch(RoleBinding, metadata, { subjects: null }))
    await t.rejects(account.patch(RoleBinding, metadata, { subjects: users(1) }), { message: /grants nothing/ })
    t.ok(await account.delete(RoleBinding, metadata))
  })

  await t.test('namespaces', async (t) => {
    for (const labels of [{ 'leasehold.dev/tenant': 'team' }, { 'leasehold.dev/workspaces': 'enabled' }]) {
      const message = /only once an administrator has labelled it/
      await t.rejects(account.patch(Namespace, { name: 'foreign' }, { metadata: { labels } }), { message })
    }
    await t.resolves(account.patch(Namespace, { name: 'foreign' }, label))
  })

  await t.test('cluster-wide grants', async (t) => {
    const message = /Leasehold (grants cluster-wide|changes and deletes) only/
    const ours = { name: 'leasehold-tenant:other', labels: { 'controller-uid': 'none' } }
    const role = (metadata: object, group: string, resource: string) =>
      make(ClusterRole, metadata, { rules: [{ apiGroups: [group], resources: [resource], verbs: ['get'] }] })
    const bound = (metadata: object, name: string) =>
      make(ClusterRoleBinding, metadata, { roleRef: roleRef(name), subjects: users(1) })
    await t.rejects(account.create(ClusterRole, role(ours, '', 'pods')), { message })
    await t.rejects(account.create(ClusterRole, role({ name: 'any' }, 'leasehold.dev', 'tenants')), { message })
    await t.rejects(account.create(ClusterRoleBinding, bound(ours, ROLE)), { message })
    await t.resolves(account.create(ClusterRole, role(ours, 'leasehold.dev', 'tenants')))
    await t.resolves(account.create(ClusterRoleBinding, bound({ ...ours, name: `${ours.name}.2` }, ours.name)))
    t.ok(await account.delete(ClusterRole, ours))
    await admin.create(ClusterRoleBinding, bound({ name: 'theirs' }, ROLE))
    await t.rejects(account.patch(ClusterRoleBinding, { name: 'theirs' }, { metadata: { labels: ours.labels } }), {
      message,
    })
    await t.rejects(account.delete(ClusterRoleBinding, { name: 'theirs' }), { message })
  })

  await t.test('self-service and personal tenants still get their cluster roles', async (t) => {
    const spec = { selfService: { maxNamespaces: 2 }, personal: { groups: ['staff'] } }
    await cluster.apply(make(tierHook.parent, { name: 'open' }, { spec }))
    await admin.patch(Tenant, { name: 'team' }, { spec: { tier: 'open' } })
    for (const name of ['leasehold-join:open', 'leasehold-tenant:team']) {
      await t.resolves(until(name, () => admin.find(ClusterRoleBinding, { name })))
    }
    await admin.patch(Tenant, { name: 'team' }, { spec: { tier: 'default' } })
    await t.resolves(cluster.gone(ClusterRoleBinding, { name: 'leasehold-tenant:team' }))
  })

  await t.test("a Workspace runs in a tenant's namespace, and elsewhere only once that is opened", async (t) => {
    const podsIn = async (namespace: string) =>
      (await admin.list(Pod, { namespace, labelSelector: workspaceHook.label })).length
    await cluster.apply(workspace('team'), workspace('foreign'))
    await t.resolves(until("the tenant's pod", () => podsIn('team')))
    const advice = 'kubectl label namespace foreign leasehold.dev/workspaces=enabled'
    await until('the advice', async () =>
      (await cluster.kubectl(['get', 'events', '-n', 'foreign'])).stdout.includes(advice),
    )
    t.same([await podsIn('foreign'), await admin.list(PersistentVolumeClaim, { namespace: 'foreign' })], [0, []])
    await cluster.kubectl(advice.split(' ').slice(1))
    await t.resolves(until('the other pod', () => podsIn('foreign')))
  })
})
