import { LimitRange, Namespace, NetworkPolicy, ResourceQuota, RoleBinding } from 'leasehold/sdk'
import t from 'tap'
import { canI } from '../../src/client/index.ts'
import { needsCluster, startCluster } from '../support/cluster.ts'
import { service } from '../support/routing.ts'
import {
  binding,
  create,
  kindOf,
  OWNER,
  object,
  pod,
  readyTenant,
  tenant,
  tryCreate,
  user,
  verdict,
} from '../support/tenants.ts'

const WRITES = ['create', 'update', 'patch', 'delete', 'deletecollection']

const secured = (securityContext: object) => pod('a', {}, { securityContext })
const POD_CHECKS: [string, any, RegExp][] = [
  [
    'PL1-BC-CPI-3',
    secured({ capabilities: { drop: ['ALL'], add: ['SETPCAP'] } }),
    /PodSecurity "restricted:latest": unrestricted capabilities .*SETPCAP/,
  ],
  ['PL1-BC-CPI-4', secured({ runAsNonRoot: false }), /PodSecurity "restricted:latest": runAsNonRoot != true/],
  [
    'PL1-BC-CPI-5',
    secured({ privileged: true, allowPrivilegeEscalation: true }),
    /PodSecurity "restricted:latest": privileged /,
  ],
  [
    'PL1-BC-CPI-6',
    secured({ allowPrivilegeEscalation: true }),
    /PodSecurity "restricted:latest": allowPrivilegeEscalation != false/,
  ],
  [
    'PL1-CC-DI-1',
    pod('a', {}, { imagePullPolicy: 'Never' }),
    /Tier default, rule pullPolicies: .* one of: Always,IfNotPresent/,
  ],
  [
    'PL1-BC-HI-1 (a)',
    pod('a', { volumes: [{ name: 'v', hostPath: { path: '/tmp' } }] }),
    /PodSecurity "restricted:latest": .*hostPath/,
  ],
  [
    'PL1-BC-HI-3 (network)',
    pod('a', { hostNetwork: true }),
    /PodSecurity "restricted:latest": host namespaces \(hostNetwork=true\)/,
  ],
  [
    'PL1-BC-HI-3 (port)',
    pod('a', {}, { ports: [{ containerPort: 8086, hostPort: 8086 }] }),
    /PodSecurity "restricted:latest": hostPort/,
  ],
  ['PL1-BC-HI-4', pod('a', { hostPID: true }), /PodSecurity "restricted:latest": host namespaces \(hostPID=true\)/],
  ['PL1-BC-HI-5', pod('a', { hostIPC: true }), /PodSecurity "restricted:latest": host namespaces \(hostIPC=true\)/],
]

// The checks of kubernetes-retired/multi-tenancy's benchmark, by their ids, under the default Tier.
t.test('the multi-tenancy benchmark', needsCluster(), async (t) => {
  const cluster = await startCluster()
  t.teardown(cluster.stop)
  await Promise.all([
    readyTenant(cluster, tenant('a')),
    readyTenant(cluster, tenant('b', { members: [user('other@example.com')] })),
  ])
  await cluster.controller.stop()
  await cluster.server.stop()
  const member = cluster.as(OWNER)

  const resources = async (namespaced: boolean) => {
    const { stdout } = await cluster.kubectl(['api-resources', `--namespaced=${namespaced}`, '-o', 'name'])
    return stdout.trim().split('\n')
  }
  const allowed = async (names: string[], verbs: string[], namespace?: string) => {
    const granted: string[] = []
    for (const name of names) {
      const [resource, ...group] = name.split('.')
      for (const verb of verbs)
        if (await canI(member, { resource, group: group.join('.'), verb, namespace })) granted.push(`${verb} ${name}`)
    }
    return granted
  }

  await t.test('PL1-CC-CPI-1: nothing cluster-scoped', async (t) => {
    const all = await resources(false)
    t.ok(all.includes('tenants.leasehold.dev') && all.includes('nodes'))
    // The add-on component, which is installed here, publishes its catalogue.
    t.same(await allowed(all, ['get', 'update']), ['get addoninstallers.leasehold.dev', 'get packages.leasehold.dev'])
    t.match(await verdict(member.get(Namespace, { name: 'b' })), /cannot get resource "namespaces"/)
    t.equal(await verdict(member.get(Namespace, { name: 'a' })), 'admitted')
  })

  await t.test("PL1-BC-CPI-2: the administrator's objects cannot be deleted", async (t) => {
    for (const [kind, reason] of [
      [ResourceQuota, /cannot delete resource "resourcequotas"/],
      [LimitRange, /cannot delete resource "limitranges"/],
      [NetworkPolicy, /Tier default, rule guards/],
      [RoleBinding, /Tier default, rule guards/],
    ] as const) {
      const [ours] = await member.list<any>(kind, { namespace: 'a', labelSelector: 'leasehold.dev/tenant' })
      t.match(await verdict(member.delete(kind, ours.metadata)), reason, kind.kind)
    }
    const own = await create(member, binding('a', [], { name: 'own' }))
    t.ok(await member.delete(RoleBinding, own.metadata), 'their own can')
  })

  for (const [id, refused, reason] of POD_CHECKS) {
    await t.test(id, async (t) => {
      t.match(await tryCreate(member, refused), reason)
      t.equal(await tryCreate(member, pod('a')), 'admitted')
    })
  }

  await t.test('PL1-BC-HI-1 (b): no node ports', async (t) => {
    t.match(
      await tryCreate(member, service('a', { type: 'NodePort' })),
      /Tier default, rule serviceTypes: .* one of: ClusterIP/,
    )
    t.equal(await tryCreate(member, service('a')), 'admitted')
  })

  await t.test('PL1-CC-TI-1: quotas cannot be changed', async (t) => {
    t.same(await allowed(['resourcequotas'], [...WRITES, 'get'], 'a'), ['get resourcequotas'])
    t.match(await tryCreate(member, object('v1', 'ResourceQuota', 'a')), /cannot create resource "resourcequotas"/)
  })

  await t.test("PL1-CC-TI-2: nothing of another tenant's", async (t) => {
    t.same(await allowed(await resources(true), ['get', 'update'], 'b'), [])
    t.match(await tryCreate(member, pod('b')), /cannot create resource "pods"/)
    t.equal(await tryCreate(cluster.as('other@example.com'), pod('b')), 'admitted')
  })

  const { status } = await member.get(ResourceQuota, { name: 'leasehold', namespace: 'a' })

  await t.test('PL1-CC-FNS-1: compute is limited', async (t) => {
    t.hasProps(status?.hard, ['requests.cpu', 'requests.memory', 'requests.ephemeral-storage'])
    const asking = (requests: object) => tryCreate(member, pod('a', {}, { resources: { requests, limits: requests } }))
    for (const [resource, amount] of Object.entries({ cpu: '17', memory: '33Gi', 'ephemeral-storage': '101Gi' })) {
      t.match(
        await asking({ [resource]: amount }),
        new RegExp(`exceeded quota: leasehold, requested: requests.${resource}=`),
      )
    }
    t.equal(await asking({ cpu: '16' }), 'admitted')
  })

  await t.test('PL1-CC-FNS-2: objects are counted', async (t) => {
    const counted =
      'pods services replicationcontrollers resourcequotas secrets configmaps persistentvolumeclaims services.nodeports services.loadbalancers'
    t.hasProps(status?.hard, counted.split(' '))
    const controller = (index: number) =>
      object('v1', 'ReplicationController', 'a', {
        metadata: { name: `r${index}` },
        spec: { replicas: 0, template: { metadata: { labels: { a: 'b' } }, spec: pod('a').spec } },
      })
    for (let index = 0; index < 20; index++) await create(member, controller(index))
    t.match(await tryCreate(member, controller(20)), /exceeded quota: leasehold, requested: replicationcontrollers=1/)
  })

  const selfServed = async (t, names: string[], objects: any[], refused: any, reason: RegExp) => {
    const verbs = ['get', 'list', 'watch', ...WRITES]
    t.equal((await allowed(names, verbs, 'a')).length, names.length * verbs.length)
    for (const own of objects) t.equal(await verdict(member.create(kindOf(own), own)), 'admitted')
    t.match(await tryCreate(member, refused), reason)
  }

  await t.test('PL2-BC-OPS-3: owners manage roles and bindings', async (t) => {
    const role = (name: string, resource: string) =>
      object('rbac.authorization.k8s.io/v1', 'Role', 'a', {
        metadata: { name },
        rules: [{ apiGroups: [''], resources: [resource], verbs: ['update'] }],
      })
    const names = ['roles', 'rolebindings'].map((plural) => `${plural}.rbac.authorization.k8s.io`)
    const own = [role('own', 'pods'), binding('a', [{ kind: 'ServiceAccount', name: 'default' }])]
    await selfServed(
      t,
      names,
      own,
      role('more', 'resourcequotas'),
      /attempting to grant RBAC permissions not currently held/,
    )
  })

  await t.test('PL2-BC-OPS-4: owners manage network policies', async (t) => {
    const policy = (name: string, spec: object) =>
      object('networking.k8s.io/v1', 'NetworkPolicy', 'a', { metadata: { name }, spec: { podSelector: {}, ...spec } })
    await selfServed(
      t,
      ['networkpolicies.networking.k8s.io'],
      [policy('own', {})],
      policy('open', { egress: [{}] }),
      /Tier default, rule egress/,
    )
  })
})
