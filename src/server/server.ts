import { type AddressInfo, BlockList, isIPv6 } from 'node:net'
import type { Hook } from '../sdk/index.ts'
import { buildApp, buildHealthApp } from './app.ts'
import { checkTls, selfSigned, type TlsFiles } from './certificates.ts'
import { Connections } from './connections.ts'
import type { CurlTarget } from './home.ts'
import type { Trace } from './hook-routes.ts'
import { DEFAULT_BODY_MIB, DEFAULT_DELAY_MS, DRAIN_SECONDS, LARGE_CALL_SECONDS, MIB } from './limits.ts'
import type { Logger } from './log.ts'
import { Metrics } from './metrics.ts'
import type { App } from './refusal.ts'
import { Tokens } from './tokens.ts'
import { WatchedFiles } from './watched-files.ts'

/** The flags of `leasehold serve`. */
export interface ServerFlags {
  host: string
  port: number
  healthHost?: string
  healthPort?: number
  tlsCert?: string
  tlsKey?: string
  clientCa?: string
  tokenFile?: string
  allowUnauthenticated?: boolean
  maxBodyMib?: number
  maxDelayMs?: number
}

export interface ServerOptions extends ServerFlags {
  hooks: readonly Hook[]
  log: Logger
  now?(): Date
  trace?: Trace | undefined
  reloadMs?: number
  drainMs?: number
  largeCallMs?: number
}

export interface RunningServer extends CurlTarget {
  healthOrigin: string | undefined
  metrics: Metrics
  /** Finishes the calls that have begun, then stops. */
  close(): Promise<void>
}

function isLoopback(host: string): boolean {
  const loopback = new BlockList()
  loopback.addSubnet('127.0.0.0', 8)
  loopback.addAddress('::1', 'ipv6')
  return host === 'localhost' || loopback.check(host, isIPv6(host) ? 'ipv6' : 'ipv4')
}

function checkFlags({ host, tlsCert, tlsKey, clientCa, tokenFile, allowUnauthenticated }: ServerFlags): void {
  // An unset variable in a script must not quietly turn a protection off.
  if ([tlsCert, tlsKey, clientCa, tokenFile].includes('')) throw new Error('a file name is empty')
  if (!tlsCert !== !tlsKey) throw new Error('--tls-cert and --tls-key go together')
  if (isLoopback(host) || clientCa || tokenFile || allowUnauthenticated) return
  throw new Error(
    `anyone who can reach ${host} could call the hooks: give --client-ca or --token-file, or --allow-unauthenticated`,
  )
}

function curlFlags({ tlsCert, clientCa, tokenFile }: ServerFlags): string[] {
  return [
    ...(tlsCert ? [] : ['-k']),
    ...(clientCa ? ['--cert "$CLIENT_CERT" --key "$CLIENT_KEY"'] : []),
    ...(tokenFile ? ['-H "Authorization: Bearer $TOKEN"'] : []),
  ]
}

async function listen(app: App, scheme: string, host: string, port: number): Promise<string> {
  try {
    // Given the name, Fastify would start a second server for ::1, which reloading and draining would miss.
    await app.listen({ host: host === 'localhost' ? '127.0.0.1' : host, port })
  } catch (error) {
    const inUse = (error as NodeJS.ErrnoException).code === 'EADDRINUSE'
    throw inUse ? new Error(`port ${port} on ${host} is in use; choose another`) : error
  }
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host
  return `${scheme}://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${(app.server.address() as AddressInfo).port}`
}

async function watchTls(flags: ServerFlags, use: (tls: TlsFiles, expiry: Date) => void): Promise<WatchedFiles> {
  const throwaway = flags.tlsCert ? undefined : await selfSigned()
  const paths = [flags.tlsCert, flags.tlsKey, flags.clientCa].filter((path) => path !== undefined)
  const useTexts = (texts: string[]) => {
    const [cert = '', key = '', ca] = throwaway ? [throwaway.cert, throwaway.key, ...texts] : texts
    use({ cert, key, ca }, checkTls({ cert, key, ca }))
  }
  if (paths.length === 0) useTexts([])
  return new WatchedFiles('tls', paths, useTexts)
}

export async function startServer(options: ServerOptions): Promise<RunningServer> {
  checkFlags(options)
  const { hooks, log, trace, host, healthPort, tokenFile, now = () => new Date() } = options
  const metrics = new Metrics()
  let ready = false
  const isReady = () => ready

  let tls = {}
  let onNewTls = () => {}
  const watched = [
    await watchTls(options, (files, expiry) => {
      tls = files
      onNewTls()
      metrics.certificateExpiry.set(expiry.getTime() / 1000)
    }),
  ]
  const tokens = tokenFile ? new Tokens() : undefined
  if (tokenFile) watched.push(new WatchedFiles('tokens', [tokenFile], ([text = '']) => tokens?.load(text)))
  for (const files of watched) await files.load()

  const limits = {
    bodyBytes: (options.maxBodyMib ?? DEFAULT_BODY_MIB) * MIB,
    largeCallMs: options.largeCallMs ?? LARGE_CALL_SECONDS * 1000,
    delayMs: options.maxDelayMs ?? DEFAULT_DELAY_MS,
  }
  const flags = curlFlags(options)
  const app = await buildApp({ hooks, log, metrics, now, trace, tls, tokens, limits, curlFlags: flags, isReady })
  const connections = new Connections(app.server)
  onNewTls = () => {
    app.server.setSecureContext(tls)
    // A client whose CA was withdrawn must not keep its connection.
    connections.retire()
  }
  const health = healthPort === undefined ? undefined : buildHealthApp({ isReady, metrics })
  const reloading = setInterval(() => {
    for (const files of watched) void files.reload(log, metrics)
  }, options.reloadMs ?? 2000)

  const close = async () => {
    ready = false
    clearInterval(reloading)
    await connections.drain(app.close(), options.drainMs ?? DRAIN_SECONDS * 1000)
    await health?.close()
  }
  try {
    const origin = await listen(app, 'https', host, options.port)
    ready = true
    const healthOrigin = health && (await listen(health, 'http', options.healthHost ?? host, healthPort as number))
    return { origin, flags, healthOrigin, metrics, close }
  } catch (error) {
    await close()
    throw error
  }
}
