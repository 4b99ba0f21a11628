import { Agent, type IncomingMessage, type ServerResponse } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import pMap from 'p-map'
import { Counter, Gauge } from 'prom-client'
import { relay, relayUpgrade } from '../../relay/relay.ts'
import { Refusal } from '../../server/refusal.ts'
import { cookiesIn, SESSION_COOKIE } from '../cookies.ts'
import { localPath, placeIn } from '../hosts.ts'
import { askToContinue, failureOf, sendFailure } from '../pages/failure.ts'
import { tooMany } from '../rate-limit.ts'
import { isNavigation, isUnprompted, refuseOtherOrigins } from '../same-origin.ts'
import { notSignedIn } from '../sign-in.ts'
import type { Context } from '../site.ts'
import { SWEEP_MS } from '../timing.ts'
import type { Catalogue } from './catalogue.ts'
import { askForTicket, ENTRY_PATH, redeemTicket, redirect } from './entry.ts'
import { replyHeaders, requestHeaders } from './headers.ts'
import { pathTo } from './paths.ts'
import { type Admission, type Route, Stay } from './stay.ts'

/** For each user, in all their sessions. A development server's page can ask for hundreds of modules at once. */
const MOST_OPEN = 1000
/** Less than the door keeps them. */
const IDLE_MS = 60_000
const CHECKS_AT_ONCE = 24
/** A check that waits for the provider must not hold up the rest. */
const PATIENCE_MS = 500

interface Call {
  label: string
  incoming: IncomingMessage
  response: ServerResponse
  /** Given for an upgrade. */
  early?: Buffer
}

/** Serves the hosts of workspaces. A known visitor's request goes on without waiting for anything. */
export class WorkspaceProxy {
  readonly #context: Context
  readonly #catalogue: Catalogue
  readonly #agent = new Agent({ keepAlive: true, noDelay: true, timeout: IDLE_MS })
  /** By the value of their cookie. */
  readonly #byCookie = new Map<string, Stay>()
  /** By session and host, since a visitor can fetch any number of cookies. */
  readonly #stays = new Map<string, Stay>()
  readonly #sweeping = setInterval(() => this.#sweep(), SWEEP_MS)
  readonly #openBy = new Map<string, number>()
  readonly #checks: Counter
  #checking = false

  constructor(context: Context, catalogue: Catalogue) {
    this.#context = context
    this.#catalogue = catalogue
    this.#checks = new Counter({
      name: 'leasehold_gateway_rechecks_total',
      help: 'Times that the rights behind open connections were asked for again.',
      registers: [context.registry],
    })
    const stays = this.#stays
    new Gauge({
      name: 'leasehold_gateway_open_connections',
      help: 'Requests and WebSockets that are open to workspaces.',
      registers: [context.registry],
      collect() {
        this.set([...stays.values()].reduce((sum, { open }) => sum + open.size, 0))
      },
    })
  }

  handle(call: Call): void {
    const { label, incoming } = call
    try {
      const { hosts } = this.#context
      const origin = hosts.originOf(label)
      const entering = incoming.url?.startsWith(ENTRY_PATH)
      refuseOtherOrigins(incoming, origin)
      if (!entering && isUnprompted(incoming, origin, hosts.home)) return void askToContinue(incoming, call.response)
      const cookie = cookiesIn(incoming.headers.cookie)[SESSION_COOKIE] ?? ''
      const stay = this.#byCookie.get(cookie)
      const route = stay?.label === label && !entering && stay.route
      if (route) this.#forward(call, stay, route)
      else this.#admit(call, cookie).catch((error) => this.#fail(call, error))
    } catch (error) {
      this.#fail(call, error)
    }
  }

  close(): void {
    clearInterval(this.#sweeping)
    for (const stay of this.#stays.values()) stay.close()
    this.#agent.destroy()
  }

  #sweep(): void {
    for (const [id, stay] of this.#stays) {
      stay.closeIfStale()
      if (stay.isOver) this.#stays.delete(id)
    }
    for (const [username, count] of this.#openBy) if (count === 0) this.#openBy.delete(username)
    // Opening a cookie again is cheap, and a retired key must stop opening them.
    this.#byCookie.clear()
    if (!this.#checking) void this.#checkDue()
  }

  /** After a restart they all fall due together, and each check at once would take a connection to the API server. */
  async #checkDue(): Promise<void> {
    this.#checking = true
    const check = async (stay: Stay) =>
      stay.isDue &&
      Promise.race([
        stay.check().then(
          () => this.#checks.inc(),
          () => {},
        ),
        sleep(PATIENCE_MS),
      ])
    await pMap([...this.#stays.values()], check, { concurrency: CHECKS_AT_ONCE })
    this.#checking = false
  }

  #fail(call: Call, error: unknown): void {
    const { label, incoming, response } = call
    const failure = failureOf(error, this.#context.log)
    const mayTry = failure.statusCode === 401 && isNavigation(incoming) && !incoming.url?.startsWith(ENTRY_PATH)
    if (mayTry) askForTicket(incoming, response, label, this.#context)
    else sendFailure(incoming, response, failure, this.#context.hosts)
  }

  async #admit(call: Call, cookie: string): Promise<void> {
    const { label, incoming, response } = call
    const { hosts, keys, now } = this.#context
    if (incoming.url?.startsWith(ENTRY_PATH)) return redeemTicket(incoming, response, label, this.#context)
    const admission = await keys.unseal<Admission>(hosts.originOf(label), cookie, now())
    if (!admission) throw notSignedIn()
    const id = `${admission.key.id} ${label}`
    const stay = this.#stays.get(id) ?? new Stay(admission, label, this.#context)
    this.#stays.set(id, stay)
    this.#byCookie.set(cookie, stay)
    const route = stay.route ?? (await stay.findRoute())
    if (route) return this.#forward(call, stay, route)
    const entry = this.#catalogue.atLabel(label)
    if (!entry || !isNavigation(incoming)) throw new Refusal(503, 'The workspace is not running.')
    redirect(response, hosts.home + pathTo(entry, 'open', { ...placeIn(label, entry), path: localPath(incoming.url) }))
  }

  #forward(call: Call, stay: Stay, { host, port, pass, username }: Route): void {
    const { incoming, response, early } = call
    const count = this.#openBy.get(username) ?? 0
    if (count >= MOST_OPEN) throw tooMany('open requests')
    // After any other upgrade, such as to HTTP/2, requests would pass us unread.
    if (early && incoming.headers.upgrade?.toLowerCase() !== 'websocket')
      throw new Refusal(400, 'Only WebSockets are served.')
    const connection = early ? incoming.socket : response
    if (connection.destroyed) return
    this.#openBy.set(username, count + 1)
    stay.open.add(connection)
    connection.once('close', () => {
      stay.open.delete(connection)
      this.#openBy.set(username, (this.#openBy.get(username) as number) - 1)
    })
    const way = {
      target: { host, port, agent: this.#agent, headers: requestHeaders(incoming, pass, early !== undefined) as never },
      replyHeaders,
      fail: (error: Error) =>
        this.#fail(call, error instanceof Refusal ? error : new Refusal(502, 'The workspace does not answer.')),
    }
    if (early) relayUpgrade(incoming, response, early, way)
    else relay(incoming, response, way)
  }
}
