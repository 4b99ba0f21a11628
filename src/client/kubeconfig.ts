import { existsSync } from 'node:fs'
import type { Agent, RequestOptions } from 'node:https'
import { homedir } from 'node:os'
import { delimiter, dirname, join, resolve } from 'node:path'
import { KubeConfig } from '@kubernetes/client-node/dist/config.js'
import type { Cluster, User } from '@kubernetes/client-node/dist/config_types.js'
import type { Connection } from './client.ts'
import { type PluginCredential, runCredentialPlugin } from './credential-plugin.ts'
import { proxyFor } from './proxy.ts'

export interface KubeconfigOptions {
  kubeconfig?: string
  context?: string
}

export interface KubeconfigConnection extends Connection {
  /** The files that were read. None inside a pod. */
  files: string[]
  context: string
  /** The context's namespace, if it names one. */
  namespace?: string
}

function filesToRead(explicit: string | undefined): string[] {
  if (explicit) {
    // An ssh entry names all the files of KUBECONFIG this way, since a desktop editor has not got that variable.
    const named = existsSync(explicit) ? [explicit] : explicit.split(delimiter)
    const missing = named.find((file) => !existsSync(file))
    if (missing !== undefined) throw new Error(`the kubeconfig ${missing} does not exist`)
    return named.map((file) => resolve(file))
  }
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? []
  const candidates = listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')]
  return candidates.filter((file) => existsSync(file)).map((file) => resolve(file))
}

function readFile(file: string): KubeConfig {
  const config = new KubeConfig()
  try {
    config.loadFromFile(file, { onInvalidEntry: 'filter' })
  } catch (error) {
    // The library trips over an empty file, which kubectl takes as saying nothing.
    if (error instanceof TypeError) return config
    // Only the first line: the rest quotes the file, credentials included.
    throw new Error(`cannot read the kubeconfig ${file}: ${(error as Error).message.split('\n')[0]}`)
  }
  for (const { exec } of config.users) {
    if (/[\\/]/.test(exec?.command ?? '')) exec.command = resolve(dirname(file), exec.command)
  }
  return config
}

/** As in kubectl, the first file to name something wins. The library's own merge refuses a repeated name. */
function merged(files: string[]): KubeConfig {
  const config = new KubeConfig()
  if (files.length === 0) {
    if (!process.env.KUBERNETES_SERVICE_HOST) {
      throw new Error('no kubeconfig found: set KUBECONFIG, pass --kubeconfig, or create ~/.kube/config')
    }
    config.loadFromCluster()
    return config
  }
  const parts = files.map(readFile)
  config.loadFromOptions({
    clusters: parts.flatMap((part) => part.clusters),
    users: parts.flatMap((part) => part.users),
    contexts: parts.flatMap((part) => part.contexts),
    currentContext: parts.find((part) => part.currentContext)?.currentContext,
  })
  return config
}

async function signIn(cluster: Cluster, { exec, ...user }: User) {
  const credential: PluginCredential = exec ? await runCredentialPlugin(exec, cluster) : {}
  const config = new KubeConfig()
  config.loadFromClusterAndUser(cluster, { ...user, token: credential.token ?? user.token?.trim() })
  const options: RequestOptions = { cert: credential.clientCertificateData, key: credential.clientKeyData }
  await config.applyToHTTPSOptions(options)
  // The library makes an agent that would shake hands again for every request.
  Object.assign(options.agent as Agent, { keepAlive: true })
  // Token files and OIDC tokens change under us, and say nothing of when.
  const fallback = user.authProvider ? Date.now() + 60_000 : Number.POSITIVE_INFINITY
  return { options, expires: Date.parse(credential.expirationTimestamp ?? '') || fallback }
}

/** Finds the cluster and credentials as kubectl does: --kubeconfig, KUBECONFIG, ~/.kube/config, the pod's account. */
export function loadConnection({ kubeconfig, context: wanted }: KubeconfigOptions = {}): KubeconfigConnection {
  const files = filesToRead(kubeconfig)
  const config = merged(files)
  const name = wanted ?? config.currentContext
  const context = config.getContextObject(name)
  if (!context) {
    const known = [...new Set(config.contexts.map((each) => each.name))].join(', ') || 'none'
    throw new Error(`the kubeconfig has no ${name ? `context "${name}"` : 'current context'}; its contexts: ${known}`)
  }
  const found = config.getCluster(context.cluster)
  if (!found) throw new Error(`the context "${name}" names the cluster "${context.cluster}", which is not defined`)
  const server = found.server.includes('://') ? found.server : `https://${found.server}`
  const cluster = {
    ...found,
    server,
    proxyUrl: found.proxyUrl ?? proxyFor(new URL(server)),
    // The library takes this as consent to plain HTTP, which is how `kubectl proxy` is reached.
    skipTLSVerify: found.skipTLSVerify || server.startsWith('http:'),
  }
  const user = config.getUser(context.user) ?? { name: 'anonymous' }
  let session: ReturnType<typeof signIn> | undefined
  return {
    server,
    files,
    context: name,
    namespace: context.namespace,
    async requestOptions() {
      const last = session
      const usable = last && (await last.catch(() => undefined))
      if (session === last && !(usable && usable.expires > Date.now())) session = signIn(cluster, user)
      return (await (session as ReturnType<typeof signIn>)).options
    },
    forgetCredentials() {
      session = undefined
    },
  }
}
