import { childName } from 'leasehold/sdk'
import type { Webhook } from '../../hooks/addon/index.ts'
import { annotate, is, isSecret, type Manifest, valuesAt } from './manifest.ts'
import { Refusal } from './refusal.ts'

const apiVersion = 'cert-manager.io/v1'
const INJECT_ANNOTATION = 'cert-manager.io/inject-ca-from'

type Caller = { service?: { name?: string; namespace?: string }; caBundle?: string }

/** The parts of an object that tell the API server to call a Service. */
function callersIn(object: Manifest): Caller[] {
  if (is(object, 'apiregistration.k8s.io', 'APIService')) return [object.spec]
  if (is(object, 'apiextensions.k8s.io', 'CustomResourceDefinition'))
    return [...valuesAt(object.spec.conversion, 'clientConfig')] as Caller[]
  const isConfiguration = is(
    object,
    'admissionregistration.k8s.io',
    'ValidatingWebhookConfiguration',
    'MutatingWebhookConfiguration',
  )
  return isConfiguration ? ([...valuesAt(object.webhooks, 'clientConfig')] as Caller[]) : []
}

/** An authority of the release's own, and a certificate from it for each Service. */
function certificates(webhooks: readonly Webhook[], authority: string, namespace: string): Manifest[] {
  const object = (kind: string, name: string, spec: object) => ({
    apiVersion,
    kind,
    metadata: { name, namespace },
    spec,
  })
  const root = `${authority}-root`
  return [
    object('Issuer', root, { selfSigned: {} }),
    object('Certificate', authority, {
      isCA: true,
      commonName: authority,
      secretName: authority,
      duration: '87600h0m0s',
      // With the same key, a renewed authority still vouches for the certificates that are in use.
      privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Never' },
      issuerRef: { name: root },
    }),
    object('Issuer', authority, { ca: { secretName: authority } }),
    ...webhooks.map(({ service, secret }) =>
      object('Certificate', secret, {
        secretName: secret,
        dnsNames: [`${service}.${namespace}.svc`, `${service}.${namespace}`, service],
        privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Always' },
        issuerRef: { name: authority },
      }),
    ),
  ]
}

/** Has cert-manager serve a release's webhooks, in place of any certificate that the chart made up. */
export function secureWebhooks(objects: Manifest[], webhooks: readonly Webhook[], release: string, namespace: string) {
  if (webhooks.length === 0) return { kept: objects, added: [] }
  const authority = childName([release, 'webhook', 'ca'], 58)
  const here = objects.filter(({ metadata }) => metadata.namespace === namespace)
  for (const { service } of webhooks) {
    if (!here.some((object) => is(object, '', 'Service') && object.metadata.name === service)) {
      throw new Refusal(
        'ChartInvalid',
        `the Package lists a webhook at Service ${service}, which the chart does not make`,
      )
    }
  }
  const isOurs = ({ service }: Caller) =>
    service?.namespace === namespace && webhooks.some((webhook) => webhook.service === service.name)
  for (const object of objects) {
    const callers = callersIn(object).filter(isOurs)
    for (const caller of callers) delete caller.caBundle
    if (callers.length > 0) annotate(object, INJECT_ANNOTATION, `${namespace}/${authority}`)
  }
  const replaced = here.filter(
    (object) => isSecret(object) && webhooks.some(({ secret }) => secret === object.metadata.name),
  )
  return {
    kept: objects.filter((object) => !replaced.includes(object)),
    added: certificates(webhooks, authority, namespace),
  }
}
