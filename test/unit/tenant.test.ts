import fc from 'fast-check'
import { findCondition, render, sync } from 'leasehold/sdk'
import t from 'tap'
import { personalTenantName, tenantHook } from '../../hooks/tenant/index.ts'
import { tierHook } from '../../hooks/tier/index.ts'
import { find, NOW, names, requestFor, settledChildren, stored } from '../support/requests.ts'
import { OWNER, tenant, tier, user } from '../support/tenants.ts'

const synced = (parent, children: any[] = [], related: any[] = []) =>
  sync(tenantHook, requestFor(tenantHook, parent, children, related), NOW).response
const rendered = (spec: object, tierSpec: object = {}) =>
  render(tenantHook, tenant('t', spec), { now: NOW, related: [tier('default', tierSpec)] })
const subjects = (children: any[]) => children.flatMap((child) => child.subjects ?? []).map(({ name }) => name)
const KEPT = ['LimitRange t leasehold', 'Namespace t', 'NetworkPolicy t leasehold', 'ResourceQuota t leasehold']
const settled = settledChildren(tenantHook, tenant('t'))

t.test('the Namespace comes first, then its guards, and the bindings once those stand', async (t) => {
  const first = synced(tenant('t'))
  t.same(names(first.children), ['Namespace t'])
  t.match(findCondition(first.status, 'Reconciling')?.message, /^waiting for Namespace t/)
  t.ok(first.resyncAfterSeconds)
  t.same(
    names(
      synced(
        tenant('t'),
        first.children.map((child) => stored(tenantHook, child)),
      ).children,
    ),
    KEPT,
  )
  const guards = settled.filter(({ kind }) => kind !== 'RoleBinding')
  t.same(names(synced(tenant('t'), guards).children), [...KEPT, 'RoleBinding t leasehold-owner'])
  for (const missing of ['LimitRange', 'NetworkPolicy', 'ResourceQuota']) {
    t.same(
      names(
        synced(
          tenant('t'),
          guards.filter(({ kind }) => kind !== missing),
        ).children,
      ),
      KEPT,
      `not without a ${missing}`,
    )
  }
  t.same(
    names(
      synced(
        tenant('t'),
        guards.map((guard) => ({ ...guard, status: undefined })),
      ).children,
    ),
    KEPT,
    'nor before the quota is in force',
  )
})

t.test('while a guard is missing, members keep or lose access but gain none', async (t) => {
  const before = settledChildren(tenantHook, tenant('t', { members: [user(OWNER), user('old@example.com')] }))
  const after = tenant('t', { members: [user(OWNER), user('new@example.com')] })
  t.same(
    subjects(
      synced(
        after,
        before.filter(({ kind }) => kind !== 'LimitRange'),
      ).children,
    ),
    [OWNER],
  )
  t.same(subjects(synced(after, before).children), [OWNER], 'a removal goes first, in case the addition is refused')
  t.same(subjects(settledChildren(tenantHook, after, [], before)), [OWNER, 'new@example.com'])
})

t.test('whatever the spec, nothing kept is dropped and nobody who is not in it keeps access', async (t) => {
  const field = fc.constantFrom(
    'tier',
    'members',
    'namespaces',
    'quota',
    'namespaceLabels',
    'enforcement',
    'frozen',
    'deletionPolicy',
  )
  const junk = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.array(fc.dictionary(fc.constantFrom('kind', 'name', 'role', 'quota'), fc.jsonValue({ maxDepth: 1 }))),
  )
  const property = fc.property(fc.oneof(junk, fc.dictionary(field, junk)), (spec) => {
    const { response, outcome } = sync(tenantHook, requestFor(tenantHook, { ...tenant('t'), spec }, settled), NOW)
    const left = names(response.children)
    const unkept = response.children.filter(
      ({ kind, metadata }) => kind !== 'RoleBinding' && metadata.ownerReferences?.length !== 1,
    )
    return (
      outcome !== 'error' &&
      KEPT.every((name) => left.includes(name)) &&
      unkept.length === 0 &&
      subjects(response.children).length === 0
    )
  })
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 1000 }))
})

t.test('a mistake is named by its path', async (t) => {
  const account = { kind: 'ServiceAccount', role: 'viewer' }
  const mistakes: [object, RegExp, object?][] = [
    [{ tier: 'gold' }, /^spec\.tier: Tier "gold" does not exist/],
    [
      { members: [user(OWNER, 'admin')] },
      /^spec\.members\[0\]\.role: "admin" is not one of this Tier's roles: owner, developer, viewer/,
    ],
    [{ members: [{ ...account, name: 'ci' }] }, /^spec\.members\[0\]\.namespace: is required/],
    [
      { members: [{ ...account, name: 'system:serviceaccount:a:ci', namespace: 'a' }] },
      /^spec\.members\[0\]\.name: expected/,
    ],
    [{ namespaces: [{ name: 'a' }, { name: 'a' }] }, /^spec\.namespaces\[1\]\.name: "a" is listed twice/],
    [
      { namespaces: [{ name: 'a', quota: { cpu: 17 } }] },
      /slices of requests\.cpu add up to more than the budget of 16/,
    ],
    [{ quota: { 'nvidia.com/gpu': 1 } }, /would limit nothing: write requests\.nvidia\.com\/gpu/],
    [{ quota: { cpu: 1, 'requests.cpu': 2 } }, /sets requests\.cpu a second time/],
    [{ namespaceLabels: { 'pod-security.kubernetes.io/enforce': 'privileged' } }, /is reserved/],
    [{ namespaceAnnotations: { 'rules.leasehold.dev/nodeName': '*' } }, /is reserved/],
    [{ namespaceLabels: { 'not a key': 'x' } }, /is not a valid key/],
    [
      { namespaceLabels: { 'istio.io/rev': 'x' } },
      /forbidden by the Tier/,
      { rules: { forbiddenLabels: ['istio.io/*'] } },
    ],
    [
      {},
      /^Tier default: spec\.limits\.max\.memory: 256Mi is less than 512Mi/,
      { limits: { max: { memory: '256Mi' } } },
    ],
  ]
  for (const [spec, message, tierSpec] of mistakes) t.match(rendered(spec, tierSpec).stall?.message, message)
  for (const [spec, message] of [
    [{ rules: { requireRuntimeClass: true } }, /would refuse every pod/],
    [{ rules: { registries: ['library/nginx'] } }, /must start with a registry/],
    [{ roles: [{ name: 'owner', clusterRole: 'admin' }] }, /is a built-in role/],
    [{ network: { deniedEgressCidrs: ['10.0.0.0'] } }, /expected an address range/],
  ] as const) {
    t.match(render(tierHook, tier('x', spec), { now: NOW }).stall?.message, message)
  }
})

t.test("an owner's mistake does not keep a stricter Tier away", async (t) => {
  const parent = tenant(
    't',
    { members: [user(OWNER, 'typo')], namespaces: [{ name: 't', quota: { pods: 999 } }] },
    { generation: 2 },
  )
  const { children, status } = synced(parent, settled, [
    tier('default', { quota: { pods: 5 }, rules: { registries: ['example.com'] } }),
  ])
  t.ok(findCondition(status, 'Stalled'))
  t.equal(find(children, 'Namespace').metadata.annotations['rules.leasehold.dev/registries'], 'example.com')
  t.equal(find(children, 'ResourceQuota').spec.hard.pods, '5')
})

const slices = (children: any[]) =>
  children.filter(({ kind }) => kind === 'ResourceQuota').map((quota) => quota.spec.hard.pods)
const edited = (names: string[], spec: object = {}) =>
  tenant('t', { namespaces: names.map((name) => ({ name })), ...spec }, { generation: 2 })

t.test('a live namespace gets its first quota at full size', async (t) => {
  const audited = settledChildren(tenantHook, edited(['a', 'b'], { enforcement: 'Audit' }))
  t.same(slices(synced(edited(['a', 'b']), audited).children), ['50', '50'])
  const running = settledChildren(tenantHook, edited(['a', 'b']))
  const { children } = synced(edited(['a', 'b'], { quota: { 'count/jobs.batch': 8 } }), running)
  t.equal(find(children, 'ResourceQuota').spec.hard['count/jobs.batch'], '4', 'and so does a newly budgeted resource')
})

t.test('a namespace that is being deleted holds its budget and its place in the count', async (t) => {
  const { metadata, ...leaving } = find(settledChildren(tenantHook, edited(['a'])), 'Namespace')
  const stuck = { ...leaving, metadata: { ...metadata, deletionTimestamp: '2030-01-01T00:00:00Z' } }
  const parent = edited(['b'], { deletionPolicy: 'Delete' })
  let children: any[] = []
  for (let round = 0; round < 6; round++)
    children = synced(parent, [stuck, ...children]).children.map((child) => stored(tenantHook, child))
  t.same(slices(children), ['0'])
  t.match(synced(parent, [stuck, ...children]).status, {
    retained: ['a'],
    warnings: [/are short, because a, no longer listed,/],
  })
  t.same(slices(settledChildren(tenantHook, parent, [], children)), ['100'])
})

t.test("an unlisted namespace follows the tenant's enforcement, unless its entry had its own", async (t) => {
  const namespaces = [{ name: 'a' }, { name: 'b', enforcement: 'Audit' }, { name: 'c', enforcement: 'Enforce' }]
  const before = settledChildren(tenantHook, tenant('t', { enforcement: 'Audit', namespaces }))
  const isolated = (enforcement: string) =>
    settledChildren(tenantHook, edited([], { enforcement }), [], before).flatMap(({ kind, metadata }) =>
      kind === 'NetworkPolicy' ? metadata.namespace : [],
    )
  t.same([isolated('Audit'), isolated('Enforce')], [['c'], ['a', 'c']])
})

t.test('bindings stay few, and small enough for a call', async (t) => {
  const many = Array.from({ length: 200 }, (_, index) => `n${index}`)
  const accounts = many.map((namespace) => ({ kind: 'ServiceAccount', name: 'ci', namespace }))
  t.equal(rendered({ members: accounts }).children.filter(({ kind }) => kind === 'RoleBinding').length, 1)
  const crowd = edited(many, { members: Array.from({ length: 2000 }, (_, index) => user(`${index}`.padEnd(200, 'x'))) })
  const children = settledChildren(tenantHook, crowd)
  t.equal(findCondition(synced(crowd, children).status, 'Stalled')?.reason, 'TooManyMembers')
  t.same(subjects(children), [])
  t.match(rendered({ namespaces: [{ name: 'a' }, { name: 'b' }], quota: { pods: 1 } }).status.warnings, [
    /some namespaces get none of pods/,
  ])
})

const screenOf = (children) => find(children, 'Namespace').metadata.labels['leasehold.dev/pod-screen']

t.test('ordinary pods skip the rules only where none could refuse them', async (t) => {
  const skips = (rules: object) => screenOf(rendered({}, { rules }).children) === 'ordinary'
  const demanding = [
    { registries: ['example.com'] },
    { pullPolicies: ['Always'] },
    { pullPolicies: ['IfNotPresent'] },
    { priorityClasses: ['low'], requirePriorityClass: true },
    { runtimeClasses: ['vm'], requireRuntimeClass: true },
    { requireUserNamespaces: true },
    { nodeSelector: { pool: 'a' } },
    { requiredLabels: ['a'] },
    { forbiddenLabels: ['a'] },
  ]
  t.same([{}, ...demanding].filter(skips), [{}])
})

t.test('a namespace points to the copy of its pod rules only while the copy is true', async (t) => {
  const before = { rules: { registries: ['example.com'], requiredLabels: ['team'] } }
  const parent = tenant('payments', { tier: 'strict' })
  const children = settledChildren(tenantHook, parent, [tier('strict', before)])
  const after = (tierSpec, observed = children, edit = parent) =>
    screenOf(synced(edit, observed, [tier('strict', tierSpec)]).children)
  t.equal(after(before), 'copy')
  t.equal(after({ rules: { ...before.rules, registries: ['example.net'] } }), undefined, 'a changed rule')
  t.equal(after({ rules: { ...before.rules, forbiddenLabels: ['a'] } }), undefined, 'a new rule')
  t.equal(after({ rules: { registries: ['example.com'] } }), undefined, 'a removed rule')
  const withoutLimits = children.filter(({ kind }) => kind !== 'LimitRange')
  t.equal(after(before, withoutLimits), undefined, 'no LimitRange')
  t.equal(
    after(before, children, tenant('payments', { tier: 'strict', enforcement: 'Audit' })),
    undefined,
    'Audit, which drops it',
  )
})

t.test('Pod Security is enforced, unless audited or set to warn', async (t) => {
  const modes = (spec, tierSpec?) =>
    Object.entries(find(rendered(spec, tierSpec).children, 'Namespace').metadata.labels)
      .filter(([key]) => key.startsWith('pod-security'))
      .map(([key, level]) => `${key.split('/')[1]}=${level}`)
  t.same(modes({}), ['warn=restricted', 'enforce=restricted'])
  t.same(modes({}, { podSecurity: 'baseline', warn: ['podSecurity'] }), ['warn=baseline', 'audit=baseline'])
  t.same(modes({ enforcement: 'Audit' }), ['warn=restricted', 'audit=restricted'])
  t.same(names(synced(tenant('t', { enforcement: 'Audit' }), settled).children), [
    'Namespace t',
    'RoleBinding t leasehold-owner',
  ])
})

t.test('personal tenant names are valid, and differ where stems do not', async (t) => {
  t.match(personalTenantName('dev@example.com'), /^u-dev-example-com-\d+$/)
  const alike = ['a.b', 'a-b', 'a_b', 'A.b', 'a..b', '名', '前', `a${'x'.repeat(60)}`, `b${'x'.repeat(60)}`]
  t.equal(new Set(alike.map(personalTenantName)).size, alike.length)
  const valid = fc.property(
    fc.string({ unit: 'binary', maxLength: 300 }),
    (name) => /^u(-[a-z0-9]+)+$/.test(personalTenantName(name)) && personalTenantName(name).length <= 49,
  )
  t.doesNotThrow(() => fc.assert(valid, { seed: 1 }))
})
