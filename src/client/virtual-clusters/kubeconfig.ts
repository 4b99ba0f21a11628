import { isPaused, secretsOf, VirtualCluster } from '../../../hooks/virtual-cluster/index.ts'
import { findCondition, timestamp } from '../../sdk/conditions.ts'
import { digest } from '../../sdk/names.ts'
import { describe } from '../../sdk/objects.ts'
import type { Client, Ref } from '../client.ts'
import { Secret } from './kinds.ts'
import { LOOPBACK } from './tunnel.ts'

const EXEC_VERSION = 'client.authentication.k8s.io/v1'
/** Shorter than the tunnel's patience, so a client that has been quiet asks again, which starts a new one. */
const CREDENTIAL_MS = 300_000

export interface Keys {
  instance: string
  /** In base64, as a kubeconfig has it. */
  authority: string
  /** Changes with the authority, as after a rotation or a restore. */
  fingerprint: string
  certificate: string
  key: string
}

export function refusePaused(cluster: VirtualCluster): void {
  const { name, namespace } = cluster.metadata
  if (!isPaused(cluster)) return
  throw new Error(`${describe(cluster)} is paused: run \`leasehold vcluster resume ${name} -n ${namespace}\``)
}

/** Reads the administrator's keys, which only the tenant's developers and owners may. Undefined until it has some. */
export async function readKeys(client: Client, ref: Ref): Promise<Keys | undefined> {
  const cluster = await client.get(VirtualCluster, ref)
  refusePaused(cluster)
  const instance = cluster.status?.instance
  // A stalled one may well be serving.
  if (!instance || findCondition(cluster.status, 'Reconciling')) return undefined
  const secret = await client.find(Secret, { name: secretsOf(instance).kubeconfig, namespace: ref.namespace })
  const {
    'certificate-authority': authority,
    'client-certificate': certificate,
    'client-key': key,
  } = secret?.data ?? {}
  if (!authority || !certificate || !key) return undefined
  const text = (data: string) => Buffer.from(data, 'base64').toString()
  return { instance, authority, fingerprint: digest(authority), certificate: text(certificate), key: text(key) }
}

export function execCredential({ certificate, key }: Keys, now: Date): object {
  const expirationTimestamp = timestamp(new Date(now.getTime() + CREDENTIAL_MS))
  const status = { clientCertificateData: certificate, clientKeyData: key, expirationTimestamp }
  return { apiVersion: EXEC_VERSION, kind: 'ExecCredential', status }
}

export interface Plugin {
  command: string
  args: string[]
  env: { name: string; value: string }[]
}

/** It holds no key: `plugin` fetches one for each run of a client, with the user's own rights on the host. */
export function kubeconfigFor({ name, namespace }: Ref, { authority }: Keys, port: number, plugin: Plugin): object {
  const context = `${name}.${namespace}.vcluster`
  const cluster = { server: `https://${LOOPBACK}:${port}`, 'certificate-authority-data': authority }
  const exec = { apiVersion: EXEC_VERSION, interactiveMode: 'IfAvailable', ...plugin }
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': context,
    contexts: [{ name: context, context: { cluster: context, user: context } }],
    clusters: [{ name: context, cluster }],
    users: [{ name: context, user: { exec } }],
  }
}
