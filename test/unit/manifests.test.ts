import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { MapOf, OneOf, Quantity, Type } from 'leasehold/sdk'
import t from 'tap'
import { hooks } from '../../hooks/index.ts'
import { DEFAULT_HOOK_URL } from '../../src/manifests/composite-controller.ts'
import { toCrdSchema } from '../../src/manifests/crd-schema.ts'
import { manifestFiles, manifestObjects } from '../../src/manifests/files.ts'
import { leasehold, ROOT } from '../support/programs.ts'

const objects: any[] = manifestObjects(hooks, DEFAULT_HOOK_URL)

t.test('the committed manifests are current; `npm run generate` rewrites them', async (t) => {
  const files = manifestFiles(hooks, DEFAULT_HOOK_URL)
  const committed = ['base', 'crds', 'components'].flatMap((folder) =>
    (readdirSync(join(ROOT, 'manifests', folder), { recursive: true }) as string[]).map((path) => `${folder}/${path}`),
  )
  const read = (path: string) => readFileSync(join(ROOT, 'manifests', path), 'utf8')
  const generated = committed.filter((path) => path.endsWith('.yaml') && read(path).startsWith('# Generated'))
  t.same(generated.sort(), [...files.keys()].sort())
  for (const [path, text] of files) t.ok(read(path) === text, path)
})

t.test("Metacontroller's rights are narrow", async (t) => {
  const rules = objects
    .filter(({ metadata }) => metadata.labels?.['leasehold.dev/aggregate-to-controller'])
    .flatMap((role) => role.rules)
  t.notMatch(JSON.stringify(rules), /"(\*|escalate|impersonate|secrets|configmaps|serviceaccounts)"/)
  t.same(
    rules.filter(({ verbs }) => verbs.includes('bind')).map((rule) => rule.resourceNames),
    [
      ['leasehold-owner', 'leasehold-developer', 'leasehold-viewer'],
      ['leasehold-virtual-cluster-control-plane', 'leasehold-virtual-cluster-setup'],
      ['leasehold-addon-prepare'],
    ],
  )
})

t.test('there is no admission webhook, and no policy reads a Tier, and only one fails open', async (t) => {
  t.notMatch(objects.map(({ kind }) => kind).join(), /Webhook/)
  const policies = objects.filter(({ kind }) => kind === 'ValidatingAdmissionPolicy')
  t.same(
    new Set(policies.map(({ spec }) => `${spec.failurePolicy} ${spec.paramKind?.kind}`)),
    new Set(['Fail undefined', 'Fail LimitRange', 'Fail AddonInstaller', 'Ignore ClusterAddon']),
  )
})

t.test('every field of every kind has a description', async (t) => {
  const undescribed = (schema: any, path: string): string[] =>
    Object.entries<any>((schema.items ?? schema.additionalProperties ?? schema).properties ?? {}).flatMap(
      ([name, field]) => [...(field.description ? [] : [`${path}.${name}`]), ...undescribed(field, `${path}.${name}`)],
    )
  for (const { spec } of objects.filter(({ kind }) => kind === 'CustomResourceDefinition')) {
    const { properties } = spec.versions[0].schema.openAPIV3Schema
    t.same(
      [...undescribed(properties.spec, 'spec'), ...undescribed(properties.status ?? {}, 'status')],
      [],
      spec.names.kind,
    )
  }
})

t.test('TypeBox becomes a structural schema, or is refused', async (t) => {
  const schema = Type.Object({
    mode: OneOf(['a', 'b'], { default: 'a' }),
    name: Type.String(),
    sizes: Type.Optional(MapOf(Quantity())),
    any: Type.Unknown(),
  })
  t.match(toCrdSchema(schema, []), {
    required: ['name', 'any'],
    properties: {
      mode: { type: 'string', enum: ['a', 'b'], default: 'a', expected: undefined },
      sizes: { additionalProperties: { 'x-kubernetes-int-or-string': true, pattern: String } },
      any: { 'x-kubernetes-preserve-unknown-fields': true },
    },
  })
  const refused = [
    Type.Union([Type.Object({}), Type.String()]),
    Type.Tuple([Type.String()]),
    Type.Number({ exclusiveMinimum: 0 }),
  ]
  for (const field of refused)
    t.throws(() => toCrdSchema(Type.Object({ field }), ['Thing']), /the schema of Thing\.field .* a CRD cannot express/)
})

t.test('leasehold manifests', async (t) => {
  const { stdout } = await leasehold(['manifests', '--url', 'https://hooks.example.com/', '-o', 'json'])
  const controller = JSON.parse(stdout).items.find(
    ({ kind, metadata }) => kind === 'CompositeController' && metadata.name === 'leasehold-tenant',
  )
  t.same(controller.spec.hooks.sync, { version: 'v2', webhook: { url: 'https://hooks.example.com/tenant/sync' } })
  t.notMatch(stdout, /headroom/i)
  t.match(await leasehold(['manifests', '--with', 'headroom']), { stdout: /headroom\/sync/ })
  t.match(await leasehold(['manifests', '--with', 'tenant']), { code: 1, stderr: /--with takes headroom/ })
  t.match(await leasehold(['manifests', '--url', 'http://hooks.example.com']), { code: 1, stderr: /must be an https/ })
})
