import { X509Certificate } from 'node:crypto'
import type { CompositeController } from '../../../manifests/composite-controller.ts'
import { describe } from '../../../sdk/index.ts'
import type { Client, Ref } from '../../client.ts'
import { Secret, SYSTEM_NAMESPACE } from '../kinds.ts'
import { type Finding, fault, ok, orOk, REAPPLY, warning } from './finding.ts'
import type { Survey } from './survey.ts'

const SERVER_SECRET = { name: 'leasehold-server', namespace: SYSTEM_NAMESPACE }
const WARN_DAYS = 14
const RENEW = `have cert-manager renew it: kubectl describe -n ${SYSTEM_NAMESPACE} certificates shows why it has not`

interface Endpoint {
  host: string
  caBundle?: { secretRef?: Ref & { key?: string } }
  clientTLS?: { secretRef: Ref }
}

type Named = { name: string; certificate: X509Certificate }

async function certificateIn(client: Client, ref: Ref, key: string): Promise<Named | Finding> {
  const name = `${key} in Secret ${ref.namespace}/${ref.name}`
  const encoded = (await client.find(Secret, ref))?.data?.[key]
  if (!encoded) return fault(`there is no ${name}`, RENEW)
  try {
    return { name, certificate: new X509Certificate(Buffer.from(encoded, 'base64')) }
  } catch {
    return fault(`${name} is not a certificate`, 'delete the Secret, and cert-manager writes a new one')
  }
}

function expiryOf({ name, certificate }: Named, now: Date): Finding[] {
  const expiry = new Date(certificate.validTo)
  const days = (expiry.getTime() - now.getTime()) / 86_400_000
  if (days < 0) return [fault(`${name} expired on ${expiry.toISOString()}`, RENEW)]
  return days < WARN_DAYS ? [warning(`${name} expires on ${expiry.toISOString()}`, RENEW)] : []
}

function signature(leaf: Named, authority: Named): Finding[] {
  if (leaf.certificate.verify(authority.certificate.publicKey)) return []
  const fix = 'delete the Secrets leasehold-server and leasehold-client, wait for new ones, and restart Metacontroller'
  return [fault(`${leaf.name} is not signed by ${authority.name}`, fix)]
}

async function throughService({ client, now }: Survey, { host, caBundle, clientTLS }: Endpoint): Promise<Finding[]> {
  const trusted = caBundle?.secretRef
  if (!trusted || !clientTLS)
    return [warning(`the calls to ${host} do not use the shared overlay's certificates`, 'check yours by hand')]
  const read = await Promise.all([
    certificateIn(client, SERVER_SECRET, 'tls.crt'),
    certificateIn(client, trusted, trusted.key ?? 'ca.crt'),
    certificateIn(client, clientTLS.secretRef, 'tls.crt'),
    certificateIn(client, SERVER_SECRET, 'ca.crt'),
  ])
  const unreadable = read.filter((each) => 'level' in each)
  if (unreadable.length > 0) return unreadable
  const [server, serversCa, caller, callersCa] = read as [Named, Named, Named, Named]
  const findings = [
    ...[server, serversCa, caller].flatMap((each) => expiryOf(each, now)),
    ...signature(server, serversCa),
    ...signature(caller, callersCa),
  ]
  if (!server.certificate.checkHost(host.split(':')[0] as string))
    findings.push(fault(`${server.name} does not name ${host}`, REAPPLY))
  return orOk(findings, `the certificates for ${host} are valid, and trust each other`)
}

/** The bundled pod makes its own certificate, which only this variable makes Metacontroller trust. */
function insideThePod({ metacontrollers }: Survey): Finding[] {
  return metacontrollers.map(({ workload, container }) =>
    container.env?.some(({ name }) => name === 'SSL_CERT_FILE')
      ? ok(`${describe(workload)} trusts the certificate that its pod makes`)
      : fault(`${describe(workload)} has no SSL_CERT_FILE, so it does not trust the hook server on 127.0.0.1`, REAPPLY),
  )
}

export async function tls(survey: Survey): Promise<Finding[]> {
  const endpointsOf = ({ metadata, spec }: CompositeController) =>
    metadata.name.startsWith('leasehold-') ? ((spec.endpointConfigs ?? []) as Endpoint[]) : []
  const endpoints = new Map(survey.controllers.flatMap(endpointsOf).map((each) => [JSON.stringify(each), each]))
  const check = (endpoint: Endpoint) =>
    endpoint.host.startsWith('127.0.0.1:') ? insideThePod(survey) : throughService(survey, endpoint)
  return (await Promise.all([...endpoints.values()].map(check))).flat()
}
