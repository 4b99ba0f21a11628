import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t, { type Test } from 'tap'
import { hooks } from '../../hooks/index.ts'
import { parseDocuments } from '../../src/files/index.ts'
import { isEvaluable } from '../../src/gitops/cel.ts'
import { declarableKinds } from '../../src/gitops/declared.ts'
import { Findings, formatFinding } from '../../src/gitops/findings.ts'
import { readRepository } from '../../src/gitops/repository.ts'
import { validate } from '../../src/gitops/validate.ts'
import { installedKinds } from '../../src/manifests/json-schema-kinds.ts'
import { NOW } from '../support/hook-server.ts'
import { leasehold, needs, run } from '../support/programs.ts'
import { EXAMPLE, ours, repository, user } from '../support/repositories.ts'

async function check(folder: string): Promise<string[]> {
  const findings = new Findings()
  const { clusters } = await readRepository([folder], declarableKinds(hooks), findings)
  for (const { documents } of clusters) validate(hooks, documents, NOW, findings)
  return findings.list().map((finding) => formatFinding(finding).replaceAll(`${folder}/`, ''))
}

async function finds(t: Test, files: Record<string, string | object>, expected: RegExp[]) {
  const lines = await check(repository(t, files))
  t.equal(lines.length, expected.length, lines.join('\n'))
  for (const [index, pattern] of expected.entries()) t.match(lines[index], pattern)
}

const HEAD = 'apiVersion: leasehold.dev/v1alpha1\n'

t.test('every fault of a schema is told at once, at its line', async (t) => {
  const tenant = `${HEAD}kind: Tenant
metadata:
  name: a
  lables: {}
spec:
  tier: gone
  frozen: maybe
  membres: []
  members:
    - {kind: ServiceAccount, name: ci}
    - {kind: Person, name: b}
  namespaces:
    - name: a
    - name: a
`
  await finds(t, { 'a.yaml': tenant }, [
    /^a.yaml:5:3: error: Tenant a: metadata.lables: unknown field/,
    /^a.yaml:7:3: error: .*Tier "gone" does not exist/,
    /^a.yaml:8:3: error: .*spec.frozen: expected boolean/,
    /^a.yaml:9:3: error: .*spec.membres: unknown field/,
    /^a.yaml:11:7: error: .*spec.members\[0\]: a ServiceAccount needs a namespace/,
    /^a.yaml:12:8: error: .*spec.members\[1\].kind: expected one of User/,
    /^a.yaml:15:7: error: .*spec.namespaces\[1\]: "a" is listed twice/,
  ])
})

t.test('every rule of our CRDs can be evaluated without a cluster', async (t) => {
  const rulesIn = (value: any): string[] =>
    Object.entries<any>(typeof value === 'object' && value ? value : {}).flatMap(([key, inner]) =>
      key === 'x-kubernetes-validations' ? inner.map(({ rule }) => rule) : rulesIn(inner),
    )
  const rules = rulesIn(installedKinds(hooks).map(({ schema }) => schema))
  t.ok(rules.length > 5)
  t.same(
    rules.filter((rule) => !isEvaluable(rule)),
    [],
  )
  t.notOk(isEvaluable("quantity('1').isInteger()"))
})

t.test("a hook's faults are all told, and a Tier's only at the Tier", async (t) => {
  const members = [user('a', 'boss'), user('b'), user('c', 'chief')]
  const namespaces = [{ name: 'a', quota: { cpu: 3 } }]
  const files = {
    'a.yaml': ours('Tenant', 'a', { members, namespaces, quota: { cpu: 2 } }),
    'b.yaml': ours('Tenant', 'b', { tier: 'odd' }),
    'tier.yaml': ours('Tier', 'odd', { quota: { cpus: 1 } }),
  }
  await finds(t, files, [
    /^a.yaml:9:.*members\[0\].role: "boss"/,
    /^a.yaml:15:.*members\[2\].role: "chief"/,
    /^a.yaml:16:.*slices of requests.cpu add up to more than the budget of 2 \(OverBudget\)/,
    /^tier.yaml:7:.*\(InvalidQuota\)/,
  ])
})

t.test('a namespace has one owner, even if that one has another fault', async (t) => {
  const namespace = (name: string, labels?: object) => ({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name, labels },
  })
  const files = {
    'a.yaml': ours('Tenant', 'a', { tier: 'gone' }),
    'b.yaml': ours('Tenant', 'b', { namespaces: ['b', 'a', 'c'].map((name) => ({ name })) }),
    'n.yaml': [namespace('b'), namespace('c', { 'leasehold.dev/tenant': 'b' }), namespace('plain')],
    'w.yaml': ['plain/w', 'typo/w', 'w'].map((name) => ours('Workspace', name)),
  }
  await finds(t, files, [
    /^a.yaml:.*TierNotFound/,
    /^b.yaml:8:.*error.*"a" is also claimed by Tenant a at a.yaml:4/,
    /^n.yaml:1:.*error.*never takes over/,
    /^n.yaml:6:.*warning.*a prune of this file would delete it/,
    /^w.yaml:12:.*error.*no Tenant lists "typo"/,
    /^w.yaml:17:.*warning.*metadata.namespace: is not set/,
  ])
  await finds(t, { 'w.yaml': ours('Workspace', 'elsewhere/w') }, [])
})

t.test("the Tier's own policies judge what is in its namespaces", async (t) => {
  const devfile = (image: string) => ({ components: [{ name: 'tools', container: { image } }] })
  const files = (tier: object, workspace: object) => ({
    'a.yaml': [ours('Tier', 'default', tier), ours('Tenant', 'a')],
    'w.yaml': ours('Workspace', 'a/w', workspace),
  })
  const others = { rules: { workspaceClasses: ['other'] } }
  await finds(t, files(others, { class: 'default' }), [
    /^w.yaml:7:3: error: .*Tier default, rule workspaceClasses: .*other/,
  ])
  await finds(t, files({ ...others, warn: ['workspaceClasses'] }, {}), [/warning: .*rule workspaceClasses/])
  await finds(t, files({}, { class: 'gone' }), [/WorkspaceClassNotFound/, /NotAllowed/])
  const registries = { rules: { registries: ['localhost', 'ghcr.io', 'docker.io/library'] } }
  await finds(t, files(registries, { devfile: devfile('node:24') }), [])
  await finds(t, files(registries, { devfile: devfile('quay.io/a/b') }), [
    /warning: .*its Pod a\/w breaks .*rule registries/,
  ])
})

t.test("what a namespace's objects need must fit its slice", async (t) => {
  const files = (quota: object, spec: object) => ({
    'a.yaml': ours('Tenant', 'a', { quota }),
    'w.yaml': ours('Workspace', 'a/w', spec),
    'x.yaml': ours('Workspace', 'a/x', spec),
  })
  await finds(t, files({ 'requests.storage': '40Gi' }, { storage: '20Gi' }), [])
  await finds(t, files({ 'requests.storage': '30Gi' }, { storage: '20Gi' }), [
    /^x.yaml.*error.*40Gi of requests.storage/,
  ])
  await finds(t, files({ pods: 1 }, {}), [/^x.yaml.*warning.*running too it needs 2 of pods/])
  await finds(t, files({ cpu: 2 }, { size: 'large' }), [/^w.yaml.*error.*of requests.cpu.*allows 2/, /^x.yaml.*error/])
})

t.test('add-ons and virtual clusters are checked alike', async (t) => {
  const tenant = (rules: object, spec: object = {}) => [
    ours('Tier', 'default', { rules, ...spec }),
    ours('Tenant', 'a'),
  ]
  const chart = { repository: 'oci://registry.example.com', name: 'db', digest: `sha256:${'0'.repeat(64)}` }
  const catalogue = ours('Package', 'db', { versions: [{ version: '1.0.0', chart }] })
  const files = (packages: string[], spec: object) => ({
    'a.yaml': [...tenant({ packages }), catalogue],
    'b.yaml': ours('Addon', 'a/db', { package: 'db', ...spec }),
  })
  await finds(t, files(['db'], {}), [])
  await finds(t, files(['*'], { package: 'gone' }), [/^b.yaml:7:3: error: .*PackageNotFound/])
  await finds(t, files(['db'], { version: '^2' }), [/^b.yaml.*Unsatisfiable/])
  await finds(t, files([], {}), [/Unsatisfiable/, /^b.yaml:7:3: error: .*rule packages/])
  const virtual = ours('VirtualCluster', 'a/v', { version: '1.34', class: 'gone' })
  t.match(
    (await check(repository(t, { 'a.yaml': [...tenant({}), virtual] }))).join('\n'),
    /VirtualClusterClassNotFound/,
  )
})

t.test('a repository holds more than our objects', async (t) => {
  const template = `${HEAD}kind: Tenant\nmetadata:\n  name: {{ .Values.name }}\n`
  const folder = repository(t, {
    '.github/workflow.yaml': template,
    'apps/other.yaml': [{ apiVersion: 'capsule.clastix.io/v1beta2', kind: 'Tenant' }, { kind: 'Cluster' }, ['list']],
    'apps/template.yaml': 'a: {{ b }}\n',
    'broken.yaml': `${HEAD}kind: [\n`,
    'chart/Chart.yaml': 'name: chart\n',
    'chart/templates/tenant.yaml': template,
    'good.json': JSON.stringify(ours('Tenant', 'a')),
    'typo.yaml': { ...ours('Tenant', 'b'), apiVersion: 'leashold.dev/v1alpha1' },
  })
  writeFileSync(join(folder, 'wide.yaml'), Buffer.from(`\uFEFF${template}`, 'utf16le'))
  const lines = await check(folder)
  t.same(
    lines.map((line) => line.replace(/(:\d+)*: (\w+):.*/, ' $2')),
    ['apps/template.yaml note', 'broken.yaml error', 'chart/Chart.yaml warning', 'typo.yaml error', 'wide.yaml error'],
  )
})

t.test('kustomizations decide what is applied, and to which cluster', async (t) => {
  const files = {
    '.shared/kustomization.yaml': { resources: ['tier.yaml'] },
    '.shared/tier.yaml': ours('Tier', 'shared'),
    'a/tenants/forgotten.yaml': ours('Tenant', 'forgotten'),
    'a/tenants/kustomization.yaml': { resources: ['../../base', 'gone.yaml', 'https://git.example.com/x', '.'] },
    'a/tiers/kustomization.yaml': { resources: ['../../.shared'] },
    'b/tenants/kustomization.yaml': { resources: ['../../base'] },
    'base/kustomization.yaml': { resources: ['t.yaml', 'w.yaml'], namespace: 't' },
    'base/t.yaml': ours('Tenant', 't', { tier: 'shared' }),
    'base/w.yaml': ours('Workspace', 'w'),
  }
  await finds(t, files, [
    /^a\/tenants\/forgotten.yaml:1:1: warning: never applied/,
    /^a\/tenants\/kustomization.yaml:3:5: error: resources: gone.yaml does not exist/,
    /^a\/tenants\/kustomization.yaml:4:5: note: skipped: https/,
    /^a\/tenants\/kustomization.yaml:5:5: error: resources: . includes this kustomization/,
  ])
})

t.test(
  'patches are applied by kustomize, and their faults told where they were written',
  needs('kubectl'),
  async (t) => {
    const overlay = (fields: object) => ({ resources: ['../base'], ...fields })
    const target = { kind: 'Tenant' }
    const files = {
      'base/kustomization.yaml': { resources: ['t.yaml'] },
      'base/t.yaml': ours('Tenant', 't', { tier: 'default', members: [user('a', 'boss')] }),
      'file/kustomization.yaml': overlay({ patches: [{ path: 'patch.yaml' }] }),
      'file/patch.yaml': ours('Tenant', 't', { tier: 'gone' }),
      'inline/kustomization.yaml': overlay({
        patches: [{ target, patch: '- {op: add, path: /spec/frozen, value: 3}' }],
      }),
      'missing/kustomization.yaml': overlay({ patches: [{ path: 'absent.yaml' }] }),
      'remote/kustomization.yaml': overlay({ patches: [{ path: 'https://git.example.com/patch.yaml' }] }),
    }
    await finds(t, files, [
      /^base\/t.yaml:10:7: error: .*"boss"/,
      /^file\/patch.yaml:6:3: error: .*TierNotFound/,
      /^inline\/kustomization.yaml:3:1: error: .*spec.frozen/,
      /^missing\/kustomization.yaml:3:1: error: kustomize cannot build it/,
      /^remote\/kustomization.yaml:3:1: warning: not applied/,
    ])
    const folder = repository(t, { ...files, 'file/patch.yaml': ours('Tenant', 't', { members: [user('b')] }) })
    t.match(await leasehold(['render', join(folder, 'file')]), { code: 0, stdout: /b@example.com/ })
    t.match(await leasehold(['validate', join(folder, 'file')], { env: { PATH: '' } }), {
      code: 1,
      stdout: /needs kustomize or kubectl on PATH/,
    })
  },
)

t.test(
  'a kustomization reads files above its folder, but none outside the working directory',
  needs('kubectl'),
  async (t) => {
    const folder = repository(t, {
      'patch.yaml': ours('Tenant', 't', { frozen: true }),
      'checkout/overlay/kustomization.yaml': { resources: ['../t.yaml'], patches: [{ path: '../../patch.yaml' }] },
      'checkout/t.yaml': ours('Tenant', 't'),
    })
    t.match(await leasehold(['validate', '.'], { cwd: folder }), { code: 0 })
    t.match(await leasehold(['validate', '.'], { cwd: join(folder, 'checkout') }), {
      code: 1,
      stdout: /is not in or below/,
    })
  },
)

t.test('what is done without kustomize is what kustomize does', needs('kubectl'), async (t) => {
  const folder = repository(t, {
    'kustomization.yaml': {
      resources: ['in'],
      namePrefix: 'p-',
      commonAnnotations: { a: 'outer' },
      namespace: 'outer',
    },
    'in/kustomization.yaml': {
      resources: ['w.yaml'],
      nameSuffix: '-s',
      labels: [{ pairs: { l: 'x' } }],
      namespace: 'in',
    },
    'in/w.yaml': [ours('Workspace', 'own/w'), { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'own' } }],
  })
  const { clusters } = await readRepository([folder], declarableKinds(hooks), new Findings())
  const built = parseDocuments((await run('kubectl', ['kustomize', folder])).stdout, 'built')
  t.equal(built.length, 2)
  t.strictSame(
    clusters[0]?.documents.map(({ value }) => value),
    built.map(({ value }) => value),
  )
})

t.test('leasehold validate', async (t) => {
  t.match(await leasehold(['validate', EXAMPLE, '--strict']), { code: 0, stdout: /^5 objects in \d+ files: 0 errors/ })
  const warned = repository(t, { 'w.yaml': ours('Workspace', 'w') })
  t.match(await leasehold(['validate', warned]), { code: 0, stdout: /1 warning\n$/ })
  const { code, stdout } = await leasehold(['validate', warned, '--strict', '-o', 'json'])
  t.match([code, JSON.parse(stdout)], [1, { findings: [{ severity: 'warning', line: 3, reason: 'NoNamespace' }] }])
  t.match(await leasehold(['validate', '-'], { input: JSON.stringify(ours('Tenant', 'A')) }), {
    code: 1,
    stdout: /metadata.name/,
  })
  t.match(await leasehold(['validate', repository(t, {})]), { code: 1, stderr: /found no object/ })
})
