import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import type { Cluster } from '@kubernetes/client-node/dist/config_types.js'

export interface PluginConfig {
  apiVersion?: string
  command: string
  args?: string[] | null
  env?: { name: string; value: string }[] | null
  installHint?: string
  interactiveMode?: 'Never' | 'IfAvailable' | 'Always'
  provideClusterInfo?: boolean
}

export interface PluginCredential {
  token?: string
  clientCertificateData?: string
  clientKeyData?: string
  expirationTimestamp?: string
}

/**
 * Runs a kubeconfig's `exec` plugin as kubectl does. The library's own runner sets no KUBERNETES_EXEC_INFO and hides
 * stderr, where a plugin prints the address and code that a person needs to sign in.
 */
export async function runCredentialPlugin(plugin: PluginConfig, cluster: Cluster): Promise<PluginCredential> {
  const interactive = plugin.interactiveMode !== 'Never' && process.stdin.isTTY === true
  const clusterInfo = {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'certificate-authority-data': cluster.caData,
    'insecure-skip-tls-verify': cluster.skipTLSVerify,
    'proxy-url': cluster.proxyUrl,
  }
  const spec = { interactive, cluster: plugin.provideClusterInfo ? clusterInfo : undefined }
  const child = spawn(plugin.command, plugin.args ?? [], {
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    env: {
      ...process.env,
      ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: plugin.apiVersion, kind: 'ExecCredential', spec }),
    },
  })
  const name = `the kubeconfig's credential plugin ${plugin.command}`
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]).catch((error) => {
    throw new Error(`cannot run ${name} (${error.code})\n${plugin.installHint ?? ''}`.trim())
  })
  if (code !== 0) throw new Error(`${name} failed with exit code ${code}`)
  try {
    const status: PluginCredential = JSON.parse(output).status
    if (status.token || status.clientCertificateData) return status
  } catch {
    // The parser's message would quote the output, which may hold a token.
  }
  throw new Error(`${name} printed no credential`)
}
