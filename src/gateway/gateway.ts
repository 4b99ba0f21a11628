import { once } from 'node:events'
import { readFile } from 'node:fs/promises'
import http, { type IncomingMessage, type ServerResponse } from 'node:http'
import https from 'node:https'
import type { AddressInfo, Socket } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { Client, type Connection } from '../client/client.ts'
import { asFileError } from '../files/disk.ts'
import { responseOn } from '../relay/relay.ts'
import { buildHealthApp } from '../server/app.ts'
import { checkTls } from '../server/certificates.ts'
import type { Logger } from '../server/log.ts'
import { Metrics } from '../server/metrics.ts'
import { Refusal } from '../server/refusal.ts'
import { WatchedFiles } from '../server/watched-files.ts'
import type { GatewayFlags } from './flags.ts'
import { Hosts } from './hosts.ts'
import { Keys } from './keys.ts'
import { sendFailure } from './pages/failure.ts'
import { buildPortal } from './portal.ts'
import { Provider } from './provider.ts'
import { SessionStore } from './session-store.ts'
import { Sessions } from './sessions.ts'
import { CALLBACK_PATH } from './sign-in.ts'
import type { OpenSite } from './site.ts'

const HOUR_MS = 3_600_000
const RELOAD_MS = 2000
const DRAIN_MS = 5000
const MOST_CONNECTIONS = 20_000
const SERVER_OPTIONS = {
  // An upload to a workspace may take any time.
  requestTimeout: 0,
  headersTimeout: 60_000,
  // Longer than ingress controllers keep theirs.
  keepAliveTimeout: 620_000,
  keepAlive: true,
  keepAliveInitialDelay: 60_000,
  maxHeaderSize: 64 * 1024,
}

export interface GatewayOptions {
  flags: GatewayFlags
  /** The gateway's own account. */
  account: Client
  openSite: OpenSite
  /** The `leasehold` command's file. */
  program: string
  log: Logger
  now?(): number
}

/** Takes the cluster's address and CA from a connection, and none of its credentials. */
async function clientsByToken(connection: Connection): Promise<(token: string) => Client> {
  const { ca, servername, rejectUnauthorized } = await connection.requestOptions()
  const { server } = connection
  if (!server.startsWith('https:'))
    throw new Error("people's tokens go to the API server, so it must be reached by HTTPS")
  const agent = new https.Agent({ ca, servername, rejectUnauthorized, keepAlive: true, maxFreeSockets: 64 })
  return (token) =>
    new Client({ server, requestOptions: async () => ({ agent, headers: { Authorization: `Bearer ${token}` } }) })
}

async function providerOf(flags: GatewayFlags, hosts: Hosts): Promise<Provider> {
  const file = flags.oidcClientSecretFile
  const secret = file && (await readFile(file, 'utf8').catch((error) => Promise.reject(asFileError(file, error))))
  return new Provider({
    issuer: flags.oidcIssuer,
    clientId: flags.oidcClientId,
    clientSecret: secret?.trim(),
    scopes: flags.oidcScopes,
    parameters: Object.fromEntries(new URLSearchParams(flags.oidcParameters)),
    redirectUri: hosts.home + CALLBACK_PATH,
  })
}

/** Plain HTTP, for behind an ingress, unless there is a certificate. */
function serverOf({ tlsCert, tlsKey }: GatewayFlags, metrics: Metrics): { server: http.Server; files: WatchedFiles[] } {
  if (!tlsCert !== !tlsKey) throw new Error('--tls-cert and --tls-key go together')
  if (!tlsCert || !tlsKey) {
    metrics.certificateExpiry.remove()
    return { server: http.createServer(SERVER_OPTIONS), files: [] }
  }
  const server = https.createServer(SERVER_OPTIONS)
  const use = ([cert = '', key = '']: string[]) => {
    metrics.certificateExpiry.set(checkTls({ cert, key }).getTime() / 1000)
    server.setSecureContext({ cert, key })
  }
  return { server, files: [new WatchedFiles('tls', [tlsCert, tlsKey], use)] }
}

export async function startGateway({ flags, account, openSite, program, log, now = Date.now }: GatewayOptions) {
  const [hosts, keys, metrics] = [new Hosts(flags.domain), new Keys(), new Metrics()]
  const { server, files } = serverOf(flags, metrics)
  files.push(new WatchedFiles('keys', [flags.keyFile], ([text = '']) => keys.load(text)))
  for (const each of files) await each.load()
  const provider = await providerOf(flags, hosts)
  const store = new SessionStore(account, flags.sessionNamespace, now)
  const warn = (what: string) => (error: Error) => log.warn({ cause: error.message }, what)
  const clientWith = await clientsByToken(account.connection)
  const lifetimeMs = flags.sessionHours * HOUR_MS
  const sessions = new Sessions({
    store,
    provider,
    clientWith,
    lifetimeMs,
    now,
    onFault: warn('cannot refresh a session'),
  })
  const context = { account, flags, hosts, keys, sessions, log, registry: metrics.registry, program, now }
  const site = openSite(context)
  const portal = await buildPortal(context, provider, site)

  const route = (incoming: IncomingMessage, response: ServerResponse, early?: Buffer) => {
    const { host } = incoming.headers
    const label = hosts.labelIn(host)
    // A request line can name a host of its own, or none.
    if (!incoming.url?.startsWith('/')) sendFailure(incoming, response, new Refusal(400, 'Expected a path.'), hosts)
    else if (label && site.proxy) site.proxy(label, incoming, response, early)
    else if (host === hosts.homeHost && !early) portal.routing(incoming, response)
    else sendFailure(incoming, response, new Refusal(404, `There is nothing at this host. Go to ${hosts.home}`), hosts)
  }
  server.maxConnections = MOST_CONNECTIONS
  server.on('request', route)
  server.on('upgrade', (incoming, socket, early) => route(incoming, responseOn(incoming, socket as Socket), early))

  const health = buildHealthApp({ isReady: () => server.listening && site.isReady(), metrics })
  const tidy = () => store.deleteEnded().catch(warn('cannot delete the sessions that have ended'))
  const reload = () => Promise.all(files.map((each) => each.reload(log, metrics)))
  const timers = [setInterval(reload, RELOAD_MS), setInterval(tidy, HOUR_MS)]
  const close = async () => {
    for (const timer of timers) clearInterval(timer)
    const closed = once(server.close(), 'close')
    // This ends the WebSockets. Editors connect again, to another replica.
    site.close()
    await Promise.race([closed, sleep(DRAIN_MS, null, { ref: false })])
    server.closeAllConnections()
    await sessions.settled()
    await health.close()
  }
  try {
    await once(server.listen(flags.port, flags.host), 'listening')
    if (flags.healthPort !== undefined) await health.listen({ host: flags.host, port: flags.healthPort })
  } catch (error) {
    await close()
    throw error
  }
  void tidy()
  return { port: (server.address() as AddressInfo).port, hosts, keys, metrics, site, close }
}
