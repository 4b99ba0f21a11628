import t from 'tap'
import { hooks } from '../../hooks/index.ts'
import { parseDocuments } from '../../src/files/index.ts'
import { diffFolders } from '../../src/gitops/diff.ts'
import { childChanges } from '../../src/gitops/fields.ts'
import { Findings, formatFinding } from '../../src/gitops/findings.ts'
import { formatOutcome } from '../../src/gitops/outcome-text.ts'
import { NOW } from '../support/hook-server.ts'
import { leasehold } from '../support/programs.ts'
import { EXAMPLE, ours, repository, user } from '../support/repositories.ts'

/** The lines of each section, by the first word of its title. */
async function diff(before: object[], after: object[]): Promise<Record<string, string[]>> {
  const findings = new Findings()
  const [from, to] = [before, after].map((items) => parseDocuments(JSON.stringify({ kind: 'List', items }), 'f.json'))
  const outcome = await diffFolders({ hooks, now: NOW, findings }, from ?? [], to ?? [])
  if (!outcome) return { faults: findings.list().map(formatFinding) }
  const sections = formatOutcome(outcome).split('\n\n').filter(Boolean)
  return Object.fromEntries(
    sections
      .map((section) => section.trim().split(/\n +/))
      .map(([title = '', ...lines]) => [title.split(/[,:]/)[0], lines]),
  )
}

const tenant = (spec: object = {}, name = 'a') => ours('Tenant', name, { members: [user('x')], ...spec })
const listing = (...names: string[]) => ({ namespaces: names.map((name) => ({ name })) })
const workspace = (spec: object = {}) => ours('Workspace', 'a/w', spec)

t.test('a default written out, or no change at all, is no difference', async (t) => {
  t.same(await diff([tenant(), workspace()], [workspace({ started: true }), tenant({ tier: 'default' })]), {})
})

t.test('a freeze is lost access', async (t) => {
  t.match(await diff([tenant()], [tenant({ frozen: true })]), {
    'Access lost': ['User x@example.com loses leasehold-developer in a'],
    'Access gained': ['User x@example.com gains read-only leasehold-developer in a'],
  })
})

t.test('a removed member loses access, and nobody else does', async (t) => {
  const namespaces = listing('a', 'b')
  const after = tenant({ ...namespaces, members: [user('y'), user('z', 'viewer')] })
  t.same(await diff([tenant({ ...namespaces, members: ['x', 'y', 'z'].map((name) => user(name)) })], [after]), {
    'Access lost': ['x', 'z'].map((name) => `User ${name}@example.com loses leasehold-developer in a, b`),
    'Access gained': ['User z@example.com gains leasehold-viewer in a, b'],
    Changed: [
      'Tenant a',
      '- spec.members[]: {"kind":"User","name":"x@example.com","role":"developer"}',
      '~ spec.members[User z@example.com].role: "developer" -> "viewer"',
    ],
  })
})

t.test('kept data is told apart from deleted data', async (t) => {
  t.same(await diff([tenant(), workspace()], []), {
    Deleted: ['Tenant a', 'Pod a/w', 'Workspace a/w'],
    'Access lost': ['User x@example.com loses leasehold-developer in a'],
    Kept: ['Namespace a: outlives Tenant a', 'PersistentVolumeClaim a/w-data: outlives Workspace a/w'],
  })
  const unlisted = await diff([tenant(listing('a', 'b'))], [tenant(listing('a'))])
  t.same([unlisted.Deleted, unlisted.Kept], [undefined, ['Namespace b: no longer listed by Tenant a']])

  const waived = { deletionPolicy: 'Delete' }
  const armed = await diff([tenant()], [tenant(waived)])
  t.same([armed.Deleted, armed['No longer protected']], [undefined, ['Namespace a']])
  for (const after of [[], [tenant({ ...waived, ...listing('b') }), workspace()]]) {
    const sections = await diff([tenant(waived), workspace()], after)
    t.same(Object.keys(sections).slice(0, 2), ['Deleted', 'Access lost'])
    t.same(sections.Deleted?.slice(0, 2), [
      'Namespace a: WITH EVERYTHING IN IT',
      'PersistentVolumeClaim a/w-data: WITH ITS FILES',
    ])
    t.equal(sections.Kept, undefined)
  }
})

t.test('a renamed tenant does not get the namespace of the old one', async (t) => {
  const sections = await diff([tenant()], [tenant(listing('a'), 'b')])
  t.match(sections['Needs attention'], [/^Tenant b: waits .*waiting for Namespace a/])
  t.same([sections.Created, sections['Access gained']], [['Tenant b'], undefined])
})

t.test("a Tier's edit reaches its tenants, and is told once", async (t) => {
  const tenants = ['a', 'b', 'c', 'd'].map((name) => tenant({ tier: 't' }, name))
  const tier = (pods: number) => ours('Tier', 't', { quota: { pods } })
  t.same(await diff([tier(5), ...tenants, tenant({}, 'e')], [tier(9), ...tenants, tenant({}, 'e')]), {
    Changed: [
      'Tier t',
      '~ spec.quota.pods: 5 -> 9',
      'ResourceQuota a/leasehold, ResourceQuota b/leasehold, ResourceQuota c/leasehold and 1 more',
      '~ spec.hard.pods: "5" -> "9"',
    ],
  })
  const sections = await diff([tier(5), ...tenants], tenants)
  t.same([sections.Deleted, sections['Access lost']], [['Tier t'], undefined])
  t.match(sections['Needs attention'], [/and 1 more: stalls \(TierNotFound\)/])
})

t.test('a running workspace is left alone, unless it is stopped', async (t) => {
  const resized = await diff([workspace()], [workspace({ size: 'large' })])
  t.same(
    [resized.Deleted, resized['Needs attention']],
    [undefined, ['Workspace a/w: keeps running as it is, and changes at its next start']],
  )
  t.same((await diff([workspace()], [workspace({ started: false })])).Deleted, ['Pod a/w'])
  const shared = workspace({ sharedWith: [{ kind: 'Group', name: 'g' }] })
  t.same((await diff([shared], [workspace()]))['Access lost'], ['Group g loses a share in Workspace a/w'])
})

t.test('an add-on that takes its volumes with it says so first', async (t) => {
  const addon = (name: string, volumes: string) => ours('Addon', `a/${name}`, { package: name, uninstall: { volumes } })
  const { Deleted } = await diff([tenant(), addon('keeps', 'Retain'), addon('takes', 'Delete')], [tenant()])
  t.same(Deleted, ['Addon a/takes: WITH ITS VOLUMES', 'Addon a/keeps'])
})

t.test("what a FleetTenant's edit does on its member is read from its template", async (t) => {
  const fleet = (spec: object) => ours('FleetTenant', 'a', { template: { spec } })
  const before = { ...listing('a', 'b'), members: [user('x')] }
  t.match(await diff([fleet(before)], [fleet(listing('a'))]), {
    Deleted: undefined,
    'Access lost': ['User x@example.com loses developer in FleetTenant a'],
    Kept: ['Namespace b: on the member of FleetTenant a'],
  })
  const east = ours('MemberCluster', 'east')
  const { Deleted, Kept } = await diff([east, fleet({})], [east])
  t.same(Deleted, ['FleetTenant a'])
  t.same(Kept, ['Namespace a: on the member of FleetTenant a', 'TenantPlacement a: outlives FleetTenant a'])
})

t.test('a change that the API server would refuse is a failure', async (t) => {
  t.match(await diff([workspace({ owner: 'x' })], [workspace({ owner: 'y' })]), { faults: [/spec.owner is fixed/] })
})

t.test("the API server's defaults are no difference, and a dropped field is", async (t) => {
  const policy = (port: object) => ({ apiVersion: 'v1', kind: 'K', metadata: { name: 'a' }, spec: { ports: [port] } })
  const observed: any = policy({ port: 1, endPort: 9, protocol: 'TCP' })
  observed.metadata.managedFields = [
    { manager: 'metacontroller', operation: 'Apply', fieldsV1: { 'f:spec': { 'f:ports': {} } } },
  ]
  t.same(childChanges(observed, policy({ port: 1, endPort: 9 })), [])
  t.same(childChanges(observed, policy({ port: 1 })), [{ path: 'spec.ports[0].endPort', from: 9, to: undefined }])
})

t.test("leasehold diff has kubectl diff's exit codes", { timeout: 300_000 }, async (t) => {
  const empty = repository(t, {})
  t.same(await leasehold(['diff', EXAMPLE, EXAMPLE]), { code: 0, stdout: '', stderr: '' })
  const { code, stdout } = await leasehold(['diff', EXAMPLE, empty, '-o', 'json'])
  t.equal(code, 1)
  t.match(JSON.parse(stdout).kept[0], { kind: 'Namespace', name: 'billing', data: true })
  const mended = await leasehold([
    'diff',
    repository(t, { 'a.yaml': tenant({ typo: 1 }) }),
    repository(t, { 'a.yaml': tenant() }),
  ])
  t.match(mended, { code: 1, stderr: /a.yaml:\d+:\d+: warning: left out of the old state: .*spec.typo/ })
  const overlays = repository(t, {
    'base/kustomization.yaml': { resources: ['t.yaml'] },
    'base/t.yaml': tenant(),
    'a/kustomization.yaml': { resources: ['../base'] },
    'b/kustomization.yaml': { resources: ['../base'] },
  })
  const failures: [string[], RegExp][] = [
    [[], /name a folder/],
    [['--nonsense'], /unknown option/],
    [[EXAMPLE, '--replay'], /takes no files/],
    [['--server', 'http://127.0.0.1:1'], /must be an https/],
    [[EXAMPLE, `${empty}/gone`], /no such file/],
    [[EXAMPLE, repository(t, { 'a.yaml': 'apiVersion: leasehold.dev/v1alpha1\nkind: [' })], /a.yaml:\d+:\d+: error/],
    [[overlays, empty], /for 2 clusters/],
  ]
  for (const [args, stderr] of failures) t.match(await leasehold(['diff', ...args]), { code: 2, stdout: /^$/, stderr })
})
