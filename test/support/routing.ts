import { object } from './tenants.ts'

const GROUP = 'gateway.networking.k8s.io'

/** Schemaless kinds with the Gateway API's names, which is all that an admission policy matches on. */
export const GATEWAY_CRDS = ['HTTPRoute', 'Gateway'].map((kind) => {
  const plural = `${kind.toLowerCase()}s`
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } }
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', undefined, {
    metadata: { name: `${plural}.${GROUP}`, annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' } },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  })
})

export function service(namespace: string, spec: object = {}, metadata: object = {}) {
  return object('v1', 'Service', namespace, { metadata, spec: { ports: [{ port: 80 }], ...spec } })
}

export function ingress(namespace: string, hosts: (string | undefined)[], spec: object = {}) {
  const http = {
    paths: [{ path: '/', pathType: 'Prefix', backend: { service: { name: 'app', port: { number: 80 } } } }],
  }
  const rules = hosts.map((host) => ({ host, http }))
  return object('networking.k8s.io/v1', 'Ingress', namespace, { spec: { ingressClassName: 'public', rules, ...spec } })
}

export function route(namespace: string, hostnames: string[] | undefined) {
  return object(`${GROUP}/v1`, 'HTTPRoute', namespace, { spec: { parentRefs: [{ name: 'public' }], hostnames } })
}

export function gateway(namespace: string, gatewayClassName: string, hostname: string | undefined) {
  const listeners = [{ name: 'http', port: 80, protocol: 'HTTP', hostname }]
  return object(`${GROUP}/v1`, 'Gateway', namespace, { spec: { gatewayClassName, listeners } })
}
