import fc from 'fast-check'
import t from 'tap'
import { changesBetween, renderingDigest } from '../../src/installer/changes.ts'
import { asRights, checkDeclared } from '../../src/installer/rights.ts'
import { Secrets } from '../../src/installer/secrets.ts'
import { claimCrd, confine } from '../../src/installer/shape.ts'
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
    { path: `${container}.env[0].value`, from: '"hunter21"', to: '"(hidden)"' },
    { path: `${container}.image`, from: '"app:1"', to: '"app:2"' },
  ])
  t.match(changesBetween(before, after, { ...open, hideFreeText: true }), [{ from: '(hidden)' }, { from: '"app:1"' }])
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
