import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import t from 'tap'
import { importCapsule } from '../../src/client/tenants/capsule/import.ts'
import { FileError, parseDocuments, toYamlStream } from '../../src/files/index.ts'
import { leasehold, ROOT } from '../support/programs.ts'

const FIXTURE = join(ROOT, 'test/fixtures/capsule/tenants.yaml')
const apiVersion = 'capsule.clastix.io/v1beta2'
const capsule = (spec: object, name = 'shop', more = {}) => ({
  ...{ apiVersion, kind: 'Tenant', metadata: { name }, spec },
  ...{ status: { namespaces: [name] }, ...more },
})
const convert = (...objects: object[]): any => importCapsule(parseDocuments(toYamlStream(objects), 'in.yaml'))
const effects = ({ notes }: any) => notes.map(({ effect, message }: any) => `${effect} ${message.split(': ')[0]}`)

t.test('both versions convert, with a note at the line of each loss', async (t) => {
  const { tiers, tenants, notes }: any = importCapsule(parseDocuments(readFileSync(FIXTURE), 'in.yaml'))
  t.strictSame(
    tiers.map((tier: any) => tier.spec),
    [
      {
        podSecurity: 'baseline',
        quota: { 'requests.cpu': '6500m', 'requests.memory': '16Gi', 'services.loadbalancers': '1' },
        limits: { max: { memory: '256Mi' }, default: {}, defaultRequest: { cpu: '100m', 'ephemeral-storage': '64Mi' } },
        rules: {
          registries: ['ghcr.io', 'quay.io', 'registry.example.com'],
          pullPolicies: ['Always'],
          storageClasses: ['standard'],
          runtimeClasses: ['gvisor'],
          requireRuntimeClass: true,
          serviceTypes: ['ClusterIP', 'LoadBalancer'],
          externalIPs: ['192.0.2.7/32'],
        },
        selfService: { maxNamespaces: 3 },
      },
      { quota: { 'count/jobs.batch': '4' }, rules: { nodeSelector: { pool: 'research' } } },
    ],
  )
  t.strictSame(
    tenants.map((tenant: any) => tenant.spec),
    [
      {
        tier: tiers[0].metadata.name,
        members: [
          { kind: 'User', name: 'dev@example.com', role: 'owner' },
          { kind: 'ServiceAccount', name: 'deployer', namespace: 'ci', role: 'developer' },
          { kind: 'Group', name: 'auditors', role: 'viewer' },
        ],
        namespaces: [{ name: 'payments-dev' }, { name: 'payments-prod' }],
        namespaceLabels: { 'example.com/team': 'payments' },
      },
      {
        tier: tiers[1].metadata.name,
        members: [
          { kind: 'Group', name: 'researchers', role: 'owner' },
          { kind: 'User', name: 'ops@example.com', role: 'viewer' },
        ],
        namespaces: ['research-a', 'research-b'].map((name) => ({ name, quota: { pods: '10' } })),
        quota: { pods: '20' },
        frozen: true,
      },
    ],
  )
  t.strictSame(
    notes.map(({ line, effect }: any) => `${line} ${effect}`),
    ['31 stricter', '33 stricter', '48 looser', '70 stricter', '75 stricter'],
  )
})

const allow = (enforce: object) => ({ rules: [{ enforce: { action: 'allow', ...enforce } }] })
const RULES: [string, object, object, string[]][] = [
  [
    'an empty list allows nothing',
    { storageClasses: {}, containerRegistries: {} },
    { storageClasses: [], registries: [] },
    [],
  ],
  [
    'a star is no wildcard to Capsule',
    { storageClasses: { allowed: ['*'] } },
    { storageClasses: [] },
    ['dropped spec.storageClasses.allowed[0]'],
  ],
  ['a pattern for anything is', { priorityClasses: { allowedRegex: '.*' } }, { priorityClasses: ['*'] }, []],
  [
    'a registry with a path never matched',
    { containerRegistries: { allowed: ['quay.io/shop'] } },
    { registries: [] },
    ['dropped spec.containerRegistries.allowed[0]'],
  ],
  [
    'a selector names nothing',
    { storageClasses: { matchLabels: { a: 'b' } } },
    { storageClasses: [] },
    ['stricter spec.storageClasses.matchLabels'],
  ],
  [
    'a rule allows a path',
    allow({ workloads: { registries: [{ exp: '^quay\\.io/shop/.*' }] } }),
    { registries: ['quay.io/shop'] },
    [],
  ],
  [
    'a negated one does not',
    allow({ workloads: { registries: [{ exp: 'quay.io/.*', negate: true }] } }),
    { registries: [] },
    ['stricter spec.rules[0].enforce.workloads.registries[0].exp'],
  ],
  [
    'both lists of registries must agree',
    { containerRegistries: { allowed: ['ghcr.io'] }, ...allow({ workloads: { registries: [{ exp: 'quay.io/.*' }] } }) },
    { registries: [] },
    [],
  ],
  [
    'a rule denies by default',
    { rules: [{ enforce: { services: { types: ['NodePort', 'LoadBalancer'] } } }] },
    { serviceTypes: ['ClusterIP', 'ExternalName'] },
    [],
  ],
  [
    "hosts under the tenant's name",
    {
      ingressOptions: {
        allowedHostnames: {
          allowedRegex: '^.*\\.shop\\.example\\.com$',
          allowed: ['a.shop.example.com', 'example.com'],
        },
      },
    },
    { hosts: ['example.com'] },
    [
      'looser spec.ingressOptions.allowedHostnames.allowedRegex',
      'stricter spec.ingressOptions.allowedHostnames.allowed[1]',
    ],
  ],
]
for (const [why, spec, rules, notes] of RULES) {
  t.test(why, async (t) => {
    const result = convert(capsule(spec))
    t.strictSame(result.tiers[0].spec.rules, rules)
    t.strictSame(effects(result), notes)
  })
}

t.test('a restriction that is lost is always called looser', async (t) => {
  const lost = {
    'spec.preventDeletion': { preventDeletion: true },
    'spec.storageClases': { storageClases: { allowed: ['fast'] } },
    'spec.deviceClasses': { deviceClasses: { allowed: ['gpu'] } },
    'spec.rules[0].enforce.workloads': {
      rules: [{ enforce: { workloads: { registries: [{ exp: 'docker.io/.*' }] } } }],
    },
    'spec.rules[0].quota': {
      rules: [{ namespaceSelector: { matchLabels: { a: 'b' } }, quota: [{ hard: { pods: 1 } }] }],
    },
    'spec.networkPolicies.items[0]': { networkPolicies: { items: [{ podSelector: {} }] } },
    'spec.limitRanges.items[0].limits[0]': { limitRanges: { items: [{ limits: [{ type: 'Pod', max: { cpu: 1 } }] }] } },
    'spec.serviceOptions.forbiddenLabels': { serviceOptions: { forbiddenLabels: { deniedRegex: 'internal' } } },
  }
  for (const [path, spec] of Object.entries(lost)) t.strictSame(effects(convert(capsule(spec))), [`looser ${path}`])
  t.match(convert(capsule({}), { apiVersion, kind: 'ResourcePool' }).notes, [
    { effect: 'looser', message: /ResourcePool/ },
  ])
})

t.test('an unknown field is reported wherever it stands', async (t) => {
  const source: any = parseDocuments(readFileSync(FIXTURE), 'in.yaml')[0]?.value
  const maps = (value: any, path: string[]): string[][] =>
    typeof value !== 'object'
      ? []
      : [
          ...(Array.isArray(value) ? [] : [path]),
          ...Object.keys(value).flatMap((key) => maps(value[key], [...path, key])),
        ]
  // In these any key is data, and one scoped quota is reported whole.
  const open = /labels$|hard$|max$|items,2$/
  for (const path of maps(source.spec, ['spec']).filter((each) => !open.test(each.join()))) {
    const copy = structuredClone(source)
    path.reduce((value, key) => value[key], copy).future = 'on'
    t.match(effects(convert(copy)).join('\n'), /^looser .*\.future$/m, path.join('.'))
  }
})

t.test('self-service is withheld where it would give owners more', async (t) => {
  const bound = (clusterRoleName: string) => ({
    additionalRoleBindings: [{ clusterRoleName, subjects: [{ kind: 'Group', name: 'ops' }] }],
  })
  t.ok(convert(capsule(bound('edit'))).tiers[0].spec.selfService)
  for (const role of ['admin', 'secret-reader']) t.notOk(convert(capsule(bound(role))).tiers[0].spec.selfService, role)
})

t.test('TenantOwners, Namespaces and resolved classes in the files are used', async (t) => {
  const owner = (name: string, labels: object) => ({
    apiVersion,
    kind: 'TenantOwner',
    metadata: { name, labels },
    spec: { kind: 'Group', name },
  })
  const spec = {
    permissions: { matchOwners: [{ matchLabels: { team: 'a' } }, { matchLabel: { team: 'b' } }] },
    storageClasses: { matchLabels: { a: 'b' } },
  }
  const { tenants, tiers } = convert(
    capsule(spec, 'shop', { status: { classes: { storage: ['fast'] } } }),
    owner('selected', { team: 'a' }),
    owner('other', { team: 'b' }),
    owner('labelled', { 'projectcapsule.dev/tenant': 'shop' }),
    {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: 'shop-dev', labels: { 'capsule.clastix.io/tenant': 'shop' } },
    },
  )
  t.strictSame(
    tenants[0].spec.members.map(({ name }: any) => name),
    ['labelled', 'selected'],
  )
  t.strictSame(tenants[0].spec.namespaces, [{ name: 'shop-dev' }])
  t.strictSame(tiers[0].spec.rules.storageClasses, ['fast'])
})

t.test('equal Tiers are shared, however they were spelled', async (t) => {
  const spec = (allowed: string[], hard: object) => ({
    storageClasses: { allowed },
    resourceQuotas: { items: [{ hard }] },
  })
  const { tiers, tenants } = convert(
    capsule(spec(['a', 'b'], { cpu: 1, pods: 5 }), 'one'),
    capsule(spec(['b', 'a'], { pods: '5', 'requests.cpu': '1000m' }), 'two'),
    capsule(spec(['a'], { cpu: 1, pods: 5 }), 'three'),
  )
  t.strictSame(
    tenants.map(({ spec }: any) => spec.tier),
    [0, 0, 1].map((index) => tiers[index].metadata.name),
  )
  t.equal(tiers.length, 2)
})

t.test('no namespace may use more than any of its Capsule quotas allowed', async (t) => {
  const amount = fc.integer({ min: 1, max: 60 })
  const property = fc.property(
    fc.array(amount, { minLength: 1 }),
    amount,
    fc.integer({ min: 1, max: 4 }),
    (each, whole, count) => {
      const namespaces = Array.from({ length: count }, (_, index) => `shop-${index}`)
      const spec = {
        resourceQuotas: { scope: 'Namespace', items: each.map((pods) => ({ hard: { pods } })) },
        rules: [{ quota: [{ hard: { pods: whole } }] }],
      }
      const {
        tenants: [tenant],
        tiers: [tier],
      } = convert(capsule(spec, 'shop', { status: { namespaces } }))
      const budget = Number(tenant.spec.quota?.pods ?? tier.spec.quota.pods)
      const slice = Number(tenant.spec.namespaces[0].quota?.pods ?? Math.ceil(budget / count))
      return budget <= whole && slice <= Math.min(...each)
    },
  )
  t.doesNotThrow(() => fc.assert(property, { seed: 4, numRuns: 60 }))
})

t.test('bad input names its line and cause', async (t) => {
  const faults: [object[], RegExp][] = [
    [[capsule({ owners: [{ kind: 'Robot', name: 'a' }] })], /^in.yaml:7:\d+: spec.owners\[0\].kind: expected User/],
    [[capsule({ resourceQuotas: { items: [{ hard: { cpu: '2 cores' } }] } })], /^in.yaml:9:.*expected a quantity/],
    [[capsule({ storageClasses: ['fast'] })], /spec.storageClasses: expected a map/],
    [[capsule({}, 'shop.eu')], /^in.yaml:4:.*invalid Tenant shop.eu/],
    [[{ ...capsule({}), kind: 'TENANT' }], /^in.yaml:2:.*expected Tenant/],
    [[capsule({}), capsule({})], /also defined at in.yaml:1/],
    [[{ ...capsule({}), apiVersion: 'capsule.clastix.io/v1alpha1' }], /expected capsule.clastix.io\/v1beta2 or/],
  ]
  for (const [objects, message] of faults) {
    const error = t.throws(() => convert(...objects), message)
    t.type(error, FileError)
  }
})

t.test('the command prints what render takes, and nothing under --strict', async (t) => {
  const { code, stdout, stderr } = await leasehold(['import', 'capsule', FIXTURE, '--audit'])
  t.equal(code, 0)
  t.match(stderr, `${FIXTURE}:48: looser: spec.resourceQuotas.items[2]`)
  t.equal(stdout.match(/enforcement: Audit/g)?.length, 2)
  t.match(await leasehold(['render', '-'], { input: stdout }), { code: 0, stdout: /name: payments-prod/ })
  t.strictSame(await leasehold(['import', 'capsule', FIXTURE, '--strict']).then(({ code, stdout }) => [code, stdout]), [
    1,
    '',
  ])
  t.match(await leasehold(['import', 'capsule', '-'], { input: stdout }), { code: 1, stderr: /found no Tenant/ })
})
