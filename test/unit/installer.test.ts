import { gzipSync } from 'node:zlib'
import fc from 'fast-check'
import t from 'tap'
import { changesBetween, renderingDigest } from '../../src/installer/changes.ts'
import { Release } from '../../src/installer/release.ts'
import { asRights, checkDeclared } from '../../src/installer/rights.ts'
import { Secrets } from '../../src/installer/secrets.ts'
import { claimCrd, confine } from '../../src/installer/shape.ts'
import { deleteClaims, setClaimsAside } from '../../src/installer/volumes.ts'
import { secureWebhooks } from '../../src/installer/webhooks.ts'
import { configMap, crd, deployment, rights } from '../support/addons.ts'

const RBAC = 'rbac.authorization.k8s.io'
const object = (apiVersion: string, kind: string, name: string, more: object = {}): any => ({
  apiVersion,
  kind,
  metadata: { name, namespace: 'shop' },
  ...more,
})
const secret = (data: object) => object('v1', 'Secret', 'tls', { data })

t.test('a value is hidden in the forms that messages give it', async (t) => {
  const values = fc.string({ unit: 'grapheme', minLength: 8 }).filter((value) => value.trim().length >= 8)
  const forms = [(value) => value, (value) => Buffer.from(value).toString('base64'), JSON.stringify, encodeURIComponent]
  fc.assert(
    fc.property(values, fc.constantFrom(...forms), (value, form) => {
      const secrets = new Secrets()
      secrets.add(value)
      return /^\(hidden\)$|^"\(hidden\)"$/.test(secrets.hide(form(value)))
    }),
    { seed: 8 },
  )
  const secrets = new Secrets()
  secrets.add('pin')
  secrets.addAllOf(secret({ key: btoa('-----BEGIN-----\nabcdefghijkl\n-----END-----\n') }))
  t.equal(secrets.hide('spinning with "pin" at abcdefghijkl'), 'spinning with "(hidden)" at (hidden)')
})

t.test("a plan shows changed fields, but nothing of a Secret's values", async (t) => {
  const open = { hide: (text) => text.replace('hunter22', '(hidden)'), hideFreeText: false }
  const [before, after]: any[] = ['1', '2'].map((tag) =>
    deployment('app', { image: `app:${tag}`, env: [{ name: 'A', value: `hunter2${tag}` }] }),
  )
  const container = 'spec.template.spec.containers[0]'
  t.same(changesBetween(before, after, open), [
    { path: `${container}.env[0].value`, from: '(hidden)', to: '"(hidden)"' },
    { path: `${container}.image`, from: '"app:1"', to: '"app:2"' },
  ])
  t.match(changesBetween(before, after, { ...open, hideFreeText: true }), [{ from: '(hidden)' }, { from: '"app:1"' }])
  t.match(changesBetween(before, after, { ...open, hideOld: true })[1], { from: '(hidden)', to: '"app:2"' })
  t.same(changesBetween(secret({ a: 'eA==' }), secret({ a: 'eQ==' }), open), [
    { path: 'data.a', from: '(hidden)', to: '(hidden)' },
  ])
  t.equal(renderingDigest([secret({ a: 'eA==' })]), renderingDigest([secret({ a: 'eQ==' })]))
  t.not(renderingDigest([secret({ a: 'eA==' })]), renderingDigest([secret({ b: 'eA==' })]))
  t.not(renderingDigest([before]), renderingDigest([after]))
})

t.test('a chart is held to the rights that its Package declares', async (t) => {
  const check = (declared: object[], ...objects) => {
    const kinds = new Map(objects.map((each) => [each, { ...each, plural: `${each.kind.toLowerCase()}s` }]))
    try {
      checkDeclared(objects, kinds, [...rights({ [RBAC]: ['roles', 'clusterroles', 'rolebindings'] }), ...declared])
      return 'allowed'
    } catch (error: any) {
      return error.message
    }
  }
  const role = (rule: object) =>
    object(`${RBAC}/v1`, 'Role', 'mine', { rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'], ...rule }] })
  const binding = (kind: string, name: string) => object(`${RBAC}/v1`, 'RoleBinding', 'b', { roleRef: { kind, name } })
  const pods = rights({ '': ['pods'] })
  t.equal(check(pods, role({}), binding('Role', 'mine')), 'allowed')
  t.match(check(pods, configMap('a')), 'create configmaps (ConfigMap a)')
  t.match(check(pods, role({ verbs: ['*'] })), '* pods (granted by Role shop/mine)')
  t.match(check(pods, role({ resources: ['pods/exec'] })), 'get pods/exec')
  t.match(check([{ ...pods[0], resourceNames: ['one'] }], role({})), 'get pods')
  t.match(check(pods, role({}), binding('ClusterRole', 'mine')), `bind clusterroles.${RBAC} mine`)
  t.match(check([], object(`${RBAC}/v1`, 'ClusterRole', 'all', { aggregationRule: {} })), 'escalate')
  const metrics = role({ resources: [], nonResourceURLs: ['/metrics/a'] })
  t.same(
    [check([{ nonResourceURLs: ['/metrics/*'] }], metrics), /get \/metrics\/a/.test(check(pods, metrics))],
    ['allowed', true],
  )
  t.match(asRights(['get', 'list', 'get'].map((verb) => ({ verb, group: '', resource: 'pods' }))), [
    { resources: ['pods'], verbs: ['get', 'list'] },
  ])

  t.throws(() => confine([configMap('a', {}, { namespace: 'other' })], 'shop'), /only in shop/)
  t.throws(
    () => confine([object('v1', 'Pod', 'a', { spec: { serviceAccountName: 'leasehold-installer' } })], 'shop'),
    /own account/,
  )
  t.throws(
    () => claimCrd(crd('example.com', 'Widget', {}), 'p', { version: '1.0.0' } as any),
    /does not list example.com\/v1\/Widget/,
  )
})

t.test("cert-manager takes the place of a chart's own certificate", async (t) => {
  const calling = (name: string) => ({ clientConfig: { caBundle: 'made up', service: { name, namespace: 'shop' } } })
  const configuration = (name: string) =>
    object('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', name, { webhooks: [calling(name)] })
  const converted: any = crd('example.com', 'Widget', {})
  converted.spec.conversion = { webhook: calling('hook') }
  const [ours, other] = [configuration('hook'), configuration('other')]
  const objects = [ours, other, converted, object('v1', 'Service', 'hook')]
  const { kept, added } = secureWebhooks([...objects, secret({})], [{ service: 'hook', secret: 'tls' }], 'app', 'shop')
  t.same(kept, objects)
  t.same(
    objects.map(({ metadata }) => metadata.annotations?.['cert-manager.io/inject-ca-from']),
    ['shop/app-webhook-ca', undefined, 'shop/app-webhook-ca', undefined],
  )
  t.same(
    [ours, other].map(({ webhooks }) => webhooks[0].clientConfig.caBundle),
    [undefined, 'made up'],
  )
  t.match(added.at(-1), {
    kind: 'Certificate',
    spec: { secretName: 'tls', dnsNames: ['hook.shop.svc'], issuerRef: { name: 'app-webhook-ca' } },
  })
  t.throws(() => secureWebhooks([], [{ service: 'hook', secret: 'tls' }], 'app', 'shop'), /does not make/)
})

/** The session of the Addon app, with a client that lists these objects and records what is asked of it. */
function sessionWith(...objects) {
  const asked: any[] = []
  const client = {
    get: async () => ({ metadata: { uid: 'keeper' } }),
    list: async ({ kind }, { labelSelector }) => {
      if (labelSelector) asked.push(labelSelector)
      return objects.filter((each) => each.kind === kind)
    },
    patch: async (_, { name }, { metadata }) => asked.push({ name, ...metadata }),
  }
  const addon = { kind: 'Addon', metadata: { name: 'app', namespace: 'shop', uid: 'of-app' }, spec: {} }
  const helm = { run: async (args) => asked.push(args) }
  return { asked, session: { client, addon, helm, secrets: new Secrets() } as any }
}

t.test("claims are kept for their own release's add-on, also behind an operator's StatefulSet", async (t) => {
  const owned = (each, { kind, metadata }) => ({
    ...each,
    metadata: { ...each.metadata, ownerReferences: [{ kind, name: metadata.name }] },
  })
  const database = object('example.com/v1', 'Database', 'db')
  const set = owned(object('apps/v1', 'StatefulSet', 'db', { spec: {} }), database)
  const claim = (name: string) => object('v1', 'PersistentVolumeClaim', name)
  const { session, asked } = sessionWith(
    set,
    owned(claim('direct'), database),
    owned(claim('behind'), set),
    claim('other'),
  )
  await setClaimsAside(session, { name: 'db' }, [database])
  const labels = { 'leasehold.dev/left-by': 'db', 'leasehold.dev/left-by-uid': null }
  t.strictSame(
    asked.map((patch) => [patch.name, patch.labels, patch.ownerReferences.map(({ uid }) => uid)]),
    [
      ['direct', labels, ['keeper']],
      ['behind', labels, ['keeper']],
    ],
  )
  const deleting = sessionWith()
  await deleteClaims(deleting.session)
  t.same(deleting.asked, ['leasehold.dev/left-by=app,leasehold.dev/left-by-uid=of-app'])
})

t.test("a release's revisions say whether it is intact, had Secrets, and has run its hooks for deletion", async (t) => {
  const release = (...statuses: string[]) => {
    const revisions = statuses.map((status, version) => {
      const origin = JSON.stringify({ kind: 'Addon', package: 'app', valuesFrom: version === 0 })
      const stored = {
        version,
        info: { status },
        chart: { metadata: { annotations: { 'leasehold.dev/origin': origin } } },
      }
      return secret({ release: btoa(gzipSync(JSON.stringify(stored)).toString('base64')) })
    })
    const { session, asked } = sessionWith(...revisions)
    return Object.assign(new Release(session, { name: 'app', namespace: 'shop', package: 'app' }), { asked })
  }
  t.match(await release('deployed', 'superseded', 'failed').state(), { good: { number: 0 }, intact: false })
  t.match(await release('superseded', 'deployed').state(), { intact: true, hadSecrets: true })
  for (const [last, skipped] of [
    ['deployed', false],
    ['uninstalling', true],
  ] as const) {
    const going = release('superseded', last)
    await going.remove()
    t.equal(going.asked.at(-1).includes('--no-hooks'), skipped)
  }
})
