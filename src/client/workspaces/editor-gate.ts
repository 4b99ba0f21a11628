import { hash, randomBytes } from 'node:crypto'
import type { IncomingMessage } from 'node:http'
import type { Socket } from 'node:net'
import { KNOWS_PEERS, peerUser } from './local-peer.ts'
import { privateOrigin } from './private-host.ts'

const TICKET_PATH = '/.leasehold/'
const COOKIE_PREFIX = 'leasehold-'

const secret = () => randomBytes(24).toString('base64url')
/** Digests are compared, so that the time taken tells nothing of the secret. */
const same = (a: string, b: string) => hash('sha256', a) === hash('sha256', b)

const cookiesOf = ({ headers }: IncomingMessage) => headers.cookie?.split(/;\s*/) ?? []

export type Verdict = { is: 'admitted' } | { is: 'ticket'; setCookie: string } | { is: 'refused'; why: string }

const USE_THE_LINK = 'Use the link that `leasehold open` printed.'
const refused = (why: string): Verdict => ({ is: 'refused', why })
const ticket = (cookie: string, path: string): Verdict => ({
  is: 'ticket',
  setCookie: `${cookie}; Path=${path}; HttpOnly; SameSite=Strict`,
})
const carries = (request: IncomingMessage, cookie: string) => cookiesOf(request).some((each) => same(each, cookie))

/**
 * The editor has no password, and every web page and local user can reach a loopback port. So a request needs the
 * cookie that only our link gives, must come from the editor's own page, and on Linux from this user's process.
 */
export class EditorGate {
  /** Where the editor is. With no check of the user, it moves to a secret host when the link is followed. */
  origin: string
  /** Signs one browser in. It stays in the terminal and the browser's history, so it works for no other. */
  readonly link: string
  readonly #linkOrigin: string
  readonly #ticket = TICKET_PATH + secret()
  readonly #cookie: string
  /** Marks the browser that followed the link, when the editor is on another host. */
  readonly #stub = `${COOKIE_PREFIX}link=${secret()}`
  readonly #knowsPeers: boolean
  readonly #peers = new WeakMap<Socket, Promise<number | undefined>>()
  #ticketUsed = false
  /** A browser is on its way from the link to the secret host. */
  #awaited = false

  constructor(port: number, knowsPeers = KNOWS_PEERS) {
    this.#knowsPeers = knowsPeers
    this.origin = this.#linkOrigin = new URL(`http://127.0.0.1:${port}`).origin
    this.link = this.origin + this.#ticket
    // Cookies know no ports, and several workspaces can be open at once.
    this.#cookie = `${COOKIE_PREFIX}${port}=${secret()}`
  }

  async judge(request: IncomingMessage): Promise<Verdict> {
    const { host, origin = this.origin, 'sec-fetch-site': site = 'none' } = request.headers
    if (!(await this.#isOurUser(request.socket))) return refused('This editor belongs to another user.')
    const isGet = request.method === 'GET'
    if (isGet && same(`http://${host}${request.url}`, this.link)) return this.#redeem(request)
    if (!same(`http://${host}`, this.origin)) return refused(USE_THE_LINK)
    if (isGet && this.#awaited) {
      this.#awaited = false
      return ticket(this.#cookie, '/')
    }
    // SameSite alone would admit a page on another port of this machine.
    const ownPage = origin === this.origin && (site === 'same-origin' || site === 'none')
    return carries(request, this.#cookie) && ownPage ? { is: 'admitted' } : refused(USE_THE_LINK)
  }

  async #redeem(request: IncomingMessage): Promise<Verdict> {
    if (!this.#ticketUsed) {
      this.#ticketUsed = true
      if (!this.#knowsPeers) this.origin = (await privateOrigin(request)) ?? this.origin
    } else if (!carries(request, this.#cookie) && !carries(request, this.#stub)) {
      return refused('This link has been used. For another browser, run `leasehold open --no-browser`.')
    }
    this.#awaited = this.origin !== this.#linkOrigin
    return this.#awaited ? ticket(this.#stub, this.#ticket) : ticket(this.#cookie, '/')
  }

  /** A request's cookies without ours: one workspace must not learn the way into another. */
  cookiesToForward(request: IncomingMessage): string {
    return cookiesOf(request)
      .filter((cookie) => !cookie.startsWith(COOKIE_PREFIX))
      .join('; ')
  }

  async #isOurUser(socket: Socket): Promise<boolean> {
    if (process.platform !== 'linux') return true
    if (!this.#peers.has(socket)) this.#peers.set(socket, peerUser(socket))
    const user = await this.#peers.get(socket)
    // Under WSL a browser on Windows has no user here, but the other users of Linux do.
    if (user === undefined) return !this.#knowsPeers
    return user === process.geteuid?.() || user === 0
  }
}
