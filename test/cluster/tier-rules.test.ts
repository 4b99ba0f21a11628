import { LimitRange, Namespace, NetworkPolicy, PersistentVolumeClaim, Pod, ResourceQuota } from 'leasehold/sdk'
import t from 'tap'
import { Tenant } from '../../hooks/tenant/index.ts'
import { RULE_NAMES, Tier } from '../../hooks/tier/index.ts'
import { addon } from '../support/addons.ts'
import { needsCluster, startCluster } from '../support/cluster.ts'
import { until } from '../support/programs.ts'
import { GATEWAY_CRDS, gateway, ingress, route, service } from '../support/routing.ts'
import {
  binding,
  container,
  create,
  editTenant,
  kindOf,
  OWNER,
  object,
  pod,
  readyTenant,
  tenant,
  tier,
  tryCreate,
  verdict,
} from '../support/tenants.ts'

const STRICT = {
  registries: ['registry.example.com/team', 'docker.io/library/'],
  pullPolicies: ['Always', 'IfNotPresent'],
  priorityClasses: ['low'],
  storageClasses: ['fast'],
  ingressClasses: ['public'],
  gatewayClasses: ['public'],
  hosts: ['apps.example.com'],
  tolerations: ['dedicated=lab', 'spot'],
  serviceTypes: ['ClusterIP', 'ExternalName'],
  externalIPs: ['192.0.2.0/24'],
  packages: ['postgres'],
  forbiddenLabels: ['a', 'B', 'platform.example.com/*'],
}
const DEMANDING = {
  runtimeClasses: ['micro-vm'],
  requireRuntimeClass: true,
  priorityClasses: ['low'],
  requirePriorityClass: true,
  requireUserNamespaces: true,
  nodeSelector: { pool: 'lab' },
  requiredLabels: ['team'],
}

const image = (name: string) => (ns: string) => pod(ns, {}, { image: name })
const podWith =
  (spec: object, main = {}, metadata = {}) =>
  (ns: string) =>
    pod(ns, spec, main, metadata)
const claim =
  (spec: object, metadata = {}) =>
  (ns: string) =>
    object('v1', 'PersistentVolumeClaim', ns, {
      metadata,
      spec: {
        accessModes: ['ReadWriteOnce'],
        resources: { requests: { storage: '1Gi' } },
        storageClassName: 'fast',
        ...spec,
      },
    })
const egress = (rule: object) => (ns: string) =>
  object('networking.k8s.io/v1', 'NetworkPolicy', ns, {
    spec: { podSelector: {}, policyTypes: ['Egress'], egress: [rule] },
  })
const bind = (subject: object) => (ns: string) => binding(ns, [subject])
const workspace = (spec: object) => (ns: string) =>
  object('leasehold.dev/v1alpha1', 'Workspace', ns, { spec: { started: false, ...spec } })
const gpus = (resource: string) => podWith({}, { resources: { limits: { [resource]: 1 } } })
const projectedToken = (expirationSeconds: number) =>
  podWith({
    volumes: [{ name: 'v', projected: { sources: [{ serviceAccountToken: { path: 'token', expirationSeconds } }] } }],
  })
const host = (ns: string, prefix = 'www.') => `${prefix}${ns}.apps.example.com`

/** Under the STRICT rules: the rule that must refuse the object, or undefined for a control that must be admitted. */
const CASES: [string | undefined, string, (ns: string) => any][] = [
  [
    undefined,
    'an image under an allowed path',
    image('registry.example.com/team/sub/app@sha256:'.concat('a'.repeat(64))),
  ],
  [undefined, 'an official image by its short name', image('nginx:1.27')],
  [undefined, 'the same by an older host name', image('index.docker.io/nginx')],
  ['registries', 'an implicit docker.io user', image('stranger/nginx:1')],
  ['registries', 'a path that only starts alike', image('registry.example.com/team-b/app:1')],
  ['registries', 'a host that only starts alike', image('registry.example.com.example.net/team/app:1')],
  ['registries', 'another port', image('registry.example.com:5000/team/app:1')],
  [
    'registries',
    'an init container',
    podWith({ initContainers: [container({ name: 'init', image: 'example.net/x:1' })] }),
  ],
  [
    'registries',
    'an image volume',
    podWith(
      { volumes: [{ name: 'v', image: { reference: 'example.net/x:1' } }] },
      { volumeMounts: [{ name: 'v', mountPath: '/v' }] },
    ),
  ],
  [undefined, 'an allowed image volume', podWith({ volumes: [{ name: 'v', image: { reference: 'alpine:3' } }] })],
  [
    'pullPolicies',
    'Never in an init container',
    podWith({ initContainers: [container({ name: 'init', imagePullPolicy: 'Never' })] }),
  ],
  [
    'pullPolicies',
    'Never in an image volume',
    podWith({ volumes: [{ name: 'v', image: { reference: 'alpine:3', pullPolicy: 'Never' } }] }),
  ],
  [undefined, 'a listed priority', podWith({ priorityClassName: 'low' })],
  ['priorityClasses', 'a system priority', podWith({ priorityClassName: 'system-node-critical' })],
  ['runtimeClasses', 'an unlisted runtime', podWith({ runtimeClassName: 'micro-vm' })],
  ['nodeName', 'a pod that picks its node', podWith({ nodeName: 'control-plane' })],
  [
    undefined,
    'listed taints',
    podWith({
      tolerations: [
        { key: 'dedicated', value: 'lab' },
        { key: 'spot', operator: 'Exists' },
      ],
    }),
  ],
  ['tolerations', 'another value', podWith({ tolerations: [{ key: 'dedicated', value: 'finance' }] })],
  ['tolerations', 'every value', podWith({ tolerations: [{ key: 'dedicated', operator: 'Exists' }] })],
  ['tolerations', 'every taint', podWith({ tolerations: [{ operator: 'Exists' }] })],
  [undefined, 'a device in the budget', gpus('example.com/fpga')],
  ['devices', 'a GPU', gpus('nvidia.com/gpu')],
  ['devices', 'a slice of a GPU, which no quota names', gpus('nvidia.com/mig-1g.5gb')],
  [undefined, 'other labels', podWith({}, {}, { labels: { b: '', A: '' } })],
  ['forbiddenLabels', 'a lower-case key (GHSA-gjw4-3v3v-rqxg)', podWith({}, {}, { labels: { a: '' } })],
  ['forbiddenLabels', 'an upper-case key (GHSA-gjw4-3v3v-rqxg)', podWith({}, {}, { labels: { B: '' } })],
  [
    'forbiddenLabels',
    'a prefix, on a Service',
    (ns) => service(ns, {}, { labels: { 'platform.example.com/trusted': 'yes' } }),
  ],
  [
    'volumeBinding',
    'storage mounted directly',
    podWith({ volumes: [{ name: 'v', nfs: { server: 'nfs.example.com', path: '/theirs' } }] }),
  ],
  [undefined, 'a projected token for a day', projectedToken(86_400)],
  ['tokens', 'one for a year', projectedToken(31_536_000)],
  [undefined, 'a listed storage class', claim({})],
  ['storageClasses', 'another class', claim({ storageClassName: 'gold' })],
  ['storageClasses', 'no class', claim({ storageClassName: '' })],
  [
    'storageClasses',
    'the older annotation',
    claim({ storageClassName: undefined }, { annotations: { 'volume.beta.kubernetes.io/storage-class': 'gold' } }),
  ],
  ['volumeBinding', 'a volume by name', claim({ volumeName: 'theirs' })],
  ['volumeBinding', 'a volume by selector', claim({ selector: { matchLabels: { owner: 'them' } } })],
  [undefined, 'a listed Service type', (ns) => service(ns, { type: 'ExternalName', externalName: 'db.example.com' })],
  ['serviceTypes', 'a load balancer', (ns) => service(ns, { type: 'LoadBalancer' })],
  [undefined, 'an external IP in range', (ns) => service(ns, { externalIPs: ['192.0.2.7'] })],
  ['externalIPs', 'one out of range', (ns) => service(ns, { externalIPs: ['192.0.2.7', '198.51.100.1'] })],
  [
    undefined,
    "the tenant's hosts",
    (ns) => ingress(ns, [host(ns), host(ns, ''), host(ns, '*.')], { tls: [{ hosts: [host(ns)] }] }),
  ],
  ['ingressClasses', 'another class', (ns) => ingress(ns, [host(ns)], { ingressClassName: 'internal' })],
  ['hosts', "another tenant's host", (ns) => ingress(ns, [host('other')])],
  ['hosts', 'a host that only ends alike', (ns) => ingress(ns, [host(ns, 'x')])],
  ['hosts', 'a wildcard over all tenants', (ns) => ingress(ns, ['*.apps.example.com'])],
  ['hosts', 'no host', (ns) => ingress(ns, [undefined])],
  [
    'hosts',
    'a default backend',
    (ns) => ingress(ns, [host(ns)], { defaultBackend: { service: { name: 'a', port: { number: 80 } } } }),
  ],
  ['hosts', 'a certificate for another host', (ns) => ingress(ns, [host(ns)], { tls: [{ hosts: [host('other')] }] })],
  [undefined, "a route for the tenant's host", (ns) => route(ns, [host(ns)])],
  ['hosts', "a route for another's", (ns) => route(ns, [host(ns), host('other')])],
  ['hosts', 'a route for every host', (ns) => route(ns, undefined)],
  [undefined, 'a Gateway of a listed class', (ns) => gateway(ns, 'public', host(ns))],
  ['gatewayClasses', 'another class', (ns) => gateway(ns, 'internal', host(ns))],
  ['hosts', 'a listener for every host', (ns) => gateway(ns, 'public', undefined)],
  [
    undefined,
    'egress to pods and to a harmless range',
    egress({ to: [{ podSelector: {} }, { ipBlock: { cidr: '192.0.2.0/24' } }] }),
  ],
  [
    undefined,
    'egress to all but the denied range',
    egress({ to: [{ ipBlock: { cidr: '0.0.0.0/0', except: ['203.0.0.0/16'] } }] }),
  ],
  ['egress', 'egress to anywhere', egress({})],
  ['egress', 'egress to a range that holds the denied one', egress({ to: [{ ipBlock: { cidr: '203.0.0.0/8' } }] })],
  ['egress', 'egress to a part of it', egress({ to: [{ ipBlock: { cidr: '203.0.113.9/32' } }] })],
  [undefined, 'an account of this namespace', bind({ kind: 'ServiceAccount', name: 'ci' })],
  [
    undefined,
    "an account of the tenant's other namespace",
    (ns) => bind({ kind: 'ServiceAccount', name: 'ci', namespace: `${ns}-ci` })(ns),
  ],
  [
    'bindings',
    "another tenant's account of the same name (CVE-2023-46254)",
    bind({ kind: 'ServiceAccount', name: 'ci', namespace: 'other' }),
  ],
  ['bindings', 'a person', bind({ kind: 'User', name: OWNER })],
  ['bindings', 'a group', bind({ kind: 'Group', name: 'system:authenticated' })],
  [undefined, 'a plain Secret', (ns) => object('v1', 'Secret', ns)],
  [
    'tokens',
    'a token Secret',
    (ns) =>
      object('v1', 'Secret', ns, {
        type: 'kubernetes.io/service-account-token',
        metadata: { annotations: { 'kubernetes.io/service-account.name': 'default' } },
      }),
  ],
  [undefined, 'the default workspace class', workspace({})],
  ['workspaceClasses', 'another', workspace({ class: 'gpu' })],
  [undefined, 'a listed package', (ns: string) => addon(ns, 'postgres')],
  ['packages', 'another', (ns: string) => addon(ns, 'loki')],
]

const DEMANDS = {
  runtimeClassName: 'micro-vm',
  priorityClassName: 'low',
  hostUsers: false,
  nodeSelector: { pool: 'lab', zone: 'a' },
}
const demanding = (spec: object, labels: object = { team: 'a' }) => podWith({ ...DEMANDS, ...spec }, {}, { labels })
const DEMANDING_CASES: typeof CASES = [
  [undefined, 'a pod that has it all', demanding({})],
  ['runtimeClasses', 'no runtime class', demanding({ runtimeClassName: undefined })],
  ['priorityClasses', "the cluster's default priority", demanding({ priorityClassName: undefined })],
  ['userNamespaces', "the node's users", demanding({ hostUsers: undefined })],
  ['nodeSelector', 'no selector', demanding({ nodeSelector: undefined })],
  ['nodeSelector', 'another pool', demanding({ nodeSelector: { pool: 'finance' } })],
  ['requiredLabels', 'a missing label', demanding({}, {})],
]

t.test("a Tier's rules", needsCluster(), async (t) => {
  const cluster = await startCluster({ apiServerFlags: ['--feature-gates=ImageVolume=true'] })
  t.teardown(cluster.stop)
  const { client } = cluster
  const member = cluster.as(OWNER)
  const common = {
    // Pod Security is tested with the benchmark. Here it would hide our own refusals.
    podSecurity: 'privileged',
    network: { deniedEgressCidrs: ['203.0.113.0/24'] },
    quota: { 'requests.example.com/fpga': 2 },
  }
  const openQuota = {
    ...common.quota,
    'requests.nvidia.com/gpu': undefined,
    'services.loadbalancers': 2,
    'services.nodeports': 2,
  }
  await cluster.apply(
    ...GATEWAY_CRDS,
    object('scheduling.k8s.io/v1', 'PriorityClass', undefined, { metadata: { name: 'low' }, value: -5 }),
    object('scheduling.k8s.io/v1', 'PriorityClass', undefined, {
      metadata: { name: 'usual' },
      value: 5,
      globalDefault: true,
    }),
    object('node.k8s.io/v1', 'RuntimeClass', undefined, { metadata: { name: 'micro-vm' }, handler: 'kata' }),
    tier('strict', { ...common, rules: STRICT }),
    tier('demanding', { ...common, rules: DEMANDING }),
    tier('trial', { ...common, quota: openQuota, rules: STRICT, warn: RULE_NAMES }),
    tier('demanding-trial', { ...common, rules: DEMANDING, warn: RULE_NAMES }),
    tier('partial', { ...common, rules: STRICT, warn: ['registries'] }),
    tier('lenient', { ...common, rules: { ...STRICT, registries: ['*'], forbiddenLabels: [] } }),
    tier('vanishing', { ...common, rules: STRICT }),
  )
  const names = ['strict', 'demanding', 'trial', 'demanding-trial', 'partial', 'vanishing', 'lenient']
  await Promise.all(
    names.map((name) =>
      readyTenant(cluster, tenant(name, { tier: name, namespaces: [{ name }, { name: `${name}-ci` }] })),
    ),
  )
  await readyTenant(cluster, tenant('tightened'))
  const old = await create(
    member,
    pod('tightened', {}, { image: 'example.net/old:1' }, { finalizers: ['example.com/hold'] }),
  )
  await editTenant(cluster, 'tightened', { tier: 'strict' })
  await client.delete(Tier, { name: 'vanishing' })
  await cluster.reaches(Tenant, { name: 'vanishing' }, 'TierNotFound')
  await until(
    'the routing kinds',
    async () => (await tryCreate(member, route('strict', [host('strict')]))) === 'admitted',
  )
  // Everything below holds with neither running (Capsule #1135 and #2036).
  await cluster.controller.stop()
  await cluster.server.stop()

  for (const [name, cases] of [
    ['strict', CASES],
    ['vanishing', CASES],
    // This one passes ordinary pods at a glance, and must still refuse the others.
    ['lenient', CASES.filter(([rule]) => rule !== 'registries' && rule !== 'forbiddenLabels')],
    ['demanding', DEMANDING_CASES],
  ] as const) {
    await t.test(`Tier ${name} refuses`, async (t) => {
      for (const [rule, what, build] of cases) {
        t.match(
          await tryCreate(member, build(name)),
          rule ? `Tier ${name}, rule ${rule}: ` : /^admitted$/,
          `${rule ?? 'admits'}: ${what}`,
        )
      }
    })
  }

  for (const [name, cases] of [
    ['trial', CASES],
    ['demanding-trial', DEMANDING_CASES],
  ] as const) {
    await t.test(`Tier ${name} only warns`, async (t) => {
      for (const [rule, what, build] of cases) {
        const watcher = cluster.as(OWNER)
        t.match(await tryCreate(watcher, build(name)), what === 'a GPU' ? /exceeded quota/ : /^admitted$/, what)
        const warned = watcher.warnings.flatMap((warning) => /, rule (\w+):/.exec(warning)?.[1] ?? [])
        t.same(warned, rule ? [rule] : [], `${rule ?? 'no warning'}: ${what}`)
      }
    })
  }

  t.same(
    new Set([...CASES, ...DEMANDING_CASES].flatMap(([rule]) => rule ?? [])),
    // That one is installed, and tested, with its component.
    new Set(RULE_NAMES.filter((rule) => rule !== 'virtualClusters')),
    'every rule has a case',
  )

  await t.test('one rule can warn while the others refuse, and a refusal says what is allowed', async (t) => {
    t.equal(await tryCreate(member, image('example.net/x:1')('partial')), 'admitted')
    t.match(await tryCreate(member, podWith({ nodeName: 'a' })('partial')), /rule nodeName/)
    t.match(
      await tryCreate(member, image('example.net/x:1')('strict')),
      'Tier strict, rule registries: images may come only from: registry.example.com/team,docker.io/library',
    )
  })

  await t.test('without the copy of the pod rules no pod is made, and pods can still be released', async (t) => {
    const namespace = 'strict-ci'
    t.equal((await client.get(Namespace, { name: namespace })).metadata.labels?.['leasehold.dev/pod-screen'], 'copy')
    const { metadata } = await create(member, pod(namespace, {}, {}, { finalizers: ['example.com/hold'] }))
    await client.delete(LimitRange, { name: 'leasehold', namespace })
    await t.resolves(until('a refusal', async () => /no params found/.test(await tryCreate(member, pod(namespace)))))
    t.equal(await verdict(member.patch(Pod, metadata, { metadata: { finalizers: null } })), 'admitted')
  })

  await t.test('updates and subresources are judged on what they add', async (t) => {
    const { metadata } = await create(member, pod('strict'))
    const edit = (patch: object, ref = metadata) => verdict(member.patch(Pod, ref, patch, { dryRun: true }))
    t.match(
      await edit([{ op: 'replace', path: '/spec/containers/0/image', value: 'example.net/x:1' }]),
      /rule registries/,
    )
    t.match(await edit([{ op: 'add', path: '/spec/tolerations/-', value: { operator: 'Exists' } }]), /rule tolerations/)
    t.match(await edit({ metadata: { labels: { B: '' } } }), /rule forbiddenLabels/)
    t.equal(
      await edit({ metadata: { finalizers: null } }, old.metadata),
      'admitted',
      'a pod from before the rule can still be released',
    )
    const debug = (fields: object) =>
      verdict(
        member.request({
          method: 'PATCH',
          path: '/api/v1/namespaces/strict/pods/probe/ephemeralcontainers?dryRun=All',
          contentType: 'application/merge-patch+json',
          body: { spec: { ephemeralContainers: [container({ name: 'debug', ...fields })] } },
        }),
      )
    t.match(await debug({ image: 'example.net/x:1' }), /rule registries/)
    t.match(await debug({ imagePullPolicy: 'Never' }), /rule pullPolicies/)
    t.equal(await debug({ image: 'busybox:1' }), 'admitted')

    const labelled = await create(member, demanding({})('demanding'))
    t.match(await edit({ metadata: { labels: { team: null } } }, labelled.metadata), /rule requiredLabels/)
    const token = (expirationSeconds: number, who = member) =>
      verdict(
        who.request({
          method: 'POST',
          path: '/api/v1/namespaces/strict/serviceaccounts/default/token',
          body: { spec: { expirationSeconds } },
        }),
      )
    t.equal(await token(3600), 'admitted')
    t.match(await token(86_400), /rule tokens/)
    await create(
      member,
      binding('strict', [{ kind: 'ServiceAccount', name: 'default' }], { name: 'robot' }, 'leasehold-developer'),
    )
    const robot = cluster.as('system:serviceaccount:strict:default')
    await t.resolves(
      until('a refusal', async () => /rule tokens/.test(await token(600, robot))),
      'an account cannot renew itself',
    )
  })

  await t.test('a member cannot point a claim at a volume later, but Kubernetes binds it', async (t) => {
    const { metadata } = await create(member, claim({})('strict'))
    t.match(
      await verdict(member.patch(PersistentVolumeClaim, metadata, { spec: { volumeName: 'theirs' } })),
      /rule volumeBinding/,
    )
    const spec = {
      capacity: { storage: '1Gi' },
      accessModes: ['ReadWriteOnce'],
      storageClassName: 'fast',
      hostPath: { path: '/data' },
    }
    await create(client, object('v1', 'PersistentVolume', undefined, { spec }))
    await t.resolves(
      until(
        'the claim to bind',
        async () => (await client.get(PersistentVolumeClaim, metadata)).status?.phase === 'Bound',
      ),
    )
  })

  await t.test(
    'whatever RBAC gives a member, our objects and marks stay ours (CVE-2022-46167, CVE-2024-39690, CVE-2025-55205, GHSA-2ww6-hf35-mfjm)',
    async (t) => {
      const rules = [
        {
          apiGroups: [''],
          resources: [
            'namespaces',
            'namespaces/status',
            'namespaces/finalize',
            'resourcequotas',
            'resourcequotas/status',
            'limitranges',
          ],
          verbs: ['*'],
        },
      ]
      const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'probe' }
      await create(client, object(roleRef.apiGroup.concat('/v1'), 'ClusterRole', undefined, { rules }))
      await create(
        client,
        object(roleRef.apiGroup.concat('/v1'), 'ClusterRoleBinding', undefined, {
          roleRef,
          subjects: [{ kind: 'User', name: OWNER }],
        }),
      )
      const put = async (name: string, subresource: string, change: (metadata: any) => void) => {
        const body = await client.get(Namespace, { name })
        change(body.metadata)
        return verdict(
          member.request({ method: 'PUT', path: `/api/v1/namespaces/${name}${subresource}?dryRun=All`, body }),
        )
      }
      await until('the rights', async () => (await put('strict', '', () => {})) === 'admitted')
      const { metadata: theirs } = await client.get(Namespace, { name: 'strict' })
      const changes: [string, (metadata: any) => unknown, RegExp][] = [
        ['strict', (m) => Object.assign(m.labels, { team: 'a' }), /^admitted$/],
        [
          'strict',
          (m) => Object.assign(m, { ownerReferences: [] }),
          /only administrators may change the owner references/,
        ],
        ['strict', (m) => delete m.labels['leasehold.dev/tenant'], /leasehold\.dev/],
        ['strict', (m) => delete m.labels['leasehold.dev/tier'], /rule guards/],
        ['strict', (m) => delete m.labels['controller-uid'], /controller-uid is reserved/],
        [
          'strict',
          (m) => Object.assign(m.labels, { 'pod-security.kubernetes.io/enforce-version': 'v1.0' }),
          /rule guards/,
        ],
        ['strict', (m) => Object.assign(m.annotations, { 'leasehold.dev/warn': '*' }), /rule guards/],
        ['strict', (m) => delete m.annotations['rules.leasehold.dev/egress'], /rule guards/],
        [
          'kube-system',
          (m) => Object.assign(m, { ownerReferences: theirs.ownerReferences }),
          /only administrators may change the owner references/,
        ],
        [
          'default',
          (m) => Object.assign(m.labels, { 'leasehold.dev/tenant': 'strict' }),
          /only administrators may set or change the label/,
        ],
      ]
      for (const subresource of ['', '/status', '/finalize']) {
        for (const [name, change, expected] of changes)
          t.match(await put(name, subresource, change), expected, `${name}${subresource}: ${change}`)
      }
      t.match(await verdict(member.delete(Namespace, { name: 'strict' })), /only administrators may delete/)

      const disguised = {
        ...egress({})('strict'),
        metadata: { name: 'own', namespace: 'strict', labels: { 'leasehold.dev/tenant': '' } },
      }
      t.match(await tryCreate(member, disguised), /rule egress|only administrators may set/)
      t.match(await tryCreate(member, binding('strict', [], disguised.metadata)), /only administrators may set/)
      const guard = { name: 'leasehold', namespace: 'strict' }
      t.match(await verdict(member.patch(ResourceQuota, guard, { spec: { hard: { pods: '999' } } })), /rule guards/)
      t.match(await verdict(member.patch(NetworkPolicy, guard, { spec: { ingress: [{}] } })), /rule guards/)
      const status = {
        method: 'PATCH',
        path: '/api/v1/namespaces/strict/resourcequotas/leasehold/status',
        contentType: 'application/merge-patch+json',
      }
      t.match(await verdict(member.request({ ...status, body: { status: { hard: { pods: '999' } } } })), /rule guards/)
      t.match(
        await verdict(
          member.request({ method: 'DELETE', path: '/apis/networking.k8s.io/v1/namespaces/strict/networkpolicies' }),
        ),
        /rule guards/,
      )
      t.match(
        await tryCreate(member, binding('strict', [], { name: 'leasehold-viewer' })),
        /rule guards/,
        "a guard's name cannot be taken first",
      )
    },
  )

  await t.test("Kubernetes' own controllers work on", async (t) => {
    const { spec } = pod('strict')
    const job = await create(
      member,
      object('batch/v1', 'Job', 'strict', { spec: { template: { spec: { ...spec, restartPolicy: 'Never' } } } }),
    )
    const pods = () => client.list(Pod, { namespace: 'strict', labelSelector: 'controller-uid' })
    await t.resolves(
      until("the Job's pod", async () => (await pods()).length === 1),
      'a Job labels its pods controller-uid',
    )
    await member.delete(kindOf(job), job.metadata, { propagationPolicy: 'Foreground' })
    await t.resolves(until('the garbage collector', async () => (await pods()).length === 0))
    const labels = { app: 'agent' }
    await create(client, object('v1', 'Node', undefined))
    const template = {
      metadata: { labels },
      spec: { ...spec, tolerations: [{ key: 'node.kubernetes.io/not-ready', operator: 'Exists' }] },
    }
    await create(
      member,
      object('apps/v1', 'DaemonSet', 'strict', { spec: { selector: { matchLabels: labels }, template } }),
    )
    await t.resolves(
      until(
        "the DaemonSet's pod",
        async () => (await client.list(Pod, { namespace: 'strict', labelSelector: 'app=agent' })).length === 1,
      ),
    )
    await client.delete(Namespace, { name: 'strict-ci' })
    await t.resolves(cluster.gone(Namespace, { name: 'strict-ci' }), 'a namespace can be deleted, guards and all')
  })

  await t.test(
    'a namespace that has lost its rules fails closed, and one that is not ours is left alone',
    async (t) => {
      await create(
        client,
        object('v1', 'Namespace', undefined, { metadata: { name: 'bare', labels: { 'leasehold.dev/tier': 'gone' } } }),
      )
      await until('its account', () => client.request({ path: '/api/v1/namespaces/bare/serviceaccounts/default' }))
      t.match(await tryCreate(client, pod('bare')), /Tier gone, rule registries: .*nothing is allowed/)
      t.equal(await tryCreate(client, pod('default', { nodeName: 'a' }, { imagePullPolicy: 'Never' })), 'admitted')
    },
  )
})
