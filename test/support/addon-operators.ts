import { type ChartRepository, crd, deployment, packageOf, rights } from './addons.ts'
import type { LocalCluster } from './local-cluster.ts'
import { standIn } from './local-cluster-images.ts'
import { findProgram } from './programs.ts'

// Small but real operators, for the tests that run pods.

export const INSTALLER_IMAGE = 'localhost/leasehold-installer:0.1.0'
const ACCOUNT_FILES = '/var/run/secrets/kubernetes.io/serviceaccount'
const RBAC = 'rbac.authorization.k8s.io'

const script = (code: string, more: object = {}) => ({
  image: INSTALLER_IMAGE,
  command: ['/nodejs/bin/node', '-e', code],
  env: [{ name: 'NODE_EXTRA_CA_CERTS', value: `${ACCOUNT_FILES}/ca.crt` }],
  ...more,
})

function access(name: string, rules: object[]): object[] {
  const apiVersion = `${RBAC}/v1`
  const subjects = [{ kind: 'ServiceAccount', name, namespace: '{{ .Release.Namespace }}' }]
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } },
    { apiVersion, kind: 'ClusterRole', metadata: { name }, rules },
    {
      apiVersion,
      kind: 'ClusterRoleBinding',
      metadata: { name },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
      subjects,
    },
  ]
}

const OPERATOR_RIGHTS = rights({
  '': ['serviceaccounts', 'services'],
  apps: ['deployments'],
  [RBAC]: ['clusterroles', 'clusterrolebindings'],
  'apiextensions.k8s.io': ['customresourcedefinitions'],
})

/** It gives each Widget a finalizer, and takes that off a deleted one once it is annotated as drained. */
const WIDGET_OPERATOR = `
const token = require('node:fs').readFileSync('${ACCOUNT_FILES}/token', 'utf8')
const headers = { authorization: 'Bearer ' + token, 'content-type': 'application/merge-patch+json' }
const api = 'https://' + process.env.KUBERNETES_SERVICE_HOST + '/apis/example.com/v1/'
async function reconcile() {
  for (const { metadata: m } of (await (await fetch(api + 'widgets', { headers })).json()).items) {
    const finalizers = m.deletionTimestamp && m.annotations?.drained ? [] : ['example.com/drain']
    if (finalizers.length === (m.finalizers ?? []).length) continue
    const body = JSON.stringify({ metadata: { finalizers } })
    await fetch(api + 'namespaces/' + m.namespace + '/widgets/' + m.name, { method: 'PATCH', headers, body })
  }
}
setInterval(() => reconcile().catch(console.error), 1000)`

export async function widgetsVersion(charts: ChartRepository, version: string, properties: object) {
  const rules = [{ apiGroups: ['example.com'], resources: ['widgets'], verbs: ['list', 'patch'] }]
  const templates = [
    ...access('widgets', rules),
    deployment('widgets', script(WIDGET_OPERATOR), { serviceAccountName: 'widgets' }),
  ]
  const files = { 'crds/widget.yaml': crd('example.com', 'Widget', { properties }) }
  const published = await charts.publish('widgets', version, templates, files)
  return { ...published, provides: ['example.com/v1/Widget'], rights: [...OPERATOR_RIGHTS, ...rules] }
}

export const CERT_MANAGER_PROGRAMS = ['cert-manager-controller', 'cert-manager-cainjector']

/** The real controller and injector, in a chart with just enough around them. */
export async function certManagerPackage(cluster: LocalCluster, charts: ChartRepository) {
  const programs = Object.fromEntries(CERT_MANAGER_PROGRAMS.map((name) => [`/${name}`, findProgram(name) as string]))
  const image = await standIn(cluster, 'cert-manager', { programs })
  await cluster.load(image)
  const open = { 'x-kubernetes-preserve-unknown-fields': true }
  const kinds = ['Certificate', 'CertificateRequest', 'Issuer', 'ClusterIssuer']
  const crds = [
    ...kinds.map((kind) => crd('cert-manager.io', kind, open, kind === 'ClusterIssuer' ? 'Cluster' : 'Namespaced')),
    ...['Order', 'Challenge'].map((kind) => crd('acme.cert-manager.io', kind, open)),
  ]
  const everything = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }]
  const workloads = CERT_MANAGER_PROGRAMS.map((name) =>
    deployment(name, { image, command: [`/${name}`, '--leader-elect=false'] }, { serviceAccountName: 'cert-manager' }),
  )
  const published = await charts.publish('cert-manager', '1.0.0', [
    ...crds,
    ...access('cert-manager', everything),
    ...workloads,
  ])
  const provides = crds.map(({ spec }) => `${spec.group}/v1/${spec.names.kind}`)
  return packageOf('cert-manager', [{ ...published, provides, rights: everything }], { scope: 'Cluster' })
}

/** It refuses whatever it is asked about, and keeps up with its certificate. */
const GUARD = `
const read = () => ({ key: require('node:fs').readFileSync('/tls/tls.key'), cert: require('node:fs').readFileSync('/tls/tls.crt') })
const server = require('node:https').createServer(read(), async (request, response) => {
  const { apiVersion, kind, request: { uid } } = await require('node:stream/consumers').json(request)
  response.setHeader('content-type', 'application/json')
  response.end(JSON.stringify({ apiVersion, kind, response: { uid, allowed: false, status: { message: 'the guard says no' } } }))
}).listen(8443)
setInterval(() => server.setSecureContext(read()), 1000)`

export async function guardPackage(charts: ChartRepository) {
  const container = script(GUARD, {
    volumeMounts: [{ name: 'tls', mountPath: '/tls' }],
    readinessProbe: { tcpSocket: { port: 8443 }, periodSeconds: 1 },
  })
  const webhook = {
    name: 'guard.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    objectSelector: { matchLabels: { guarded: 'true' } },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE'] }],
    clientConfig: { service: { name: 'guard', namespace: '{{ .Release.Namespace }}' } },
  }
  const published = await charts.publish('guard', '1.0.0', [
    deployment('guard', container, { volumes: [{ name: 'tls', secret: { secretName: 'guard-tls' } }] }),
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'guard' },
      spec: { selector: { app: 'guard' }, ports: [{ port: 443, targetPort: 8443 }] },
    },
    {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'guard' },
      webhooks: [webhook],
    },
  ])
  const declared = [
    ...OPERATOR_RIGHTS,
    ...rights({ 'admissionregistration.k8s.io': ['validatingwebhookconfigurations'] }),
  ]
  return packageOf(
    'guard',
    [{ ...published, rights: declared, webhooks: [{ service: 'guard', secret: 'guard-tls' }] }],
    { scope: 'Cluster' },
  )
}
