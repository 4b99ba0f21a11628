import { hash, randomBytes } from 'node:crypto'
import type { IncomingMessage } from 'node:http'
import type { Socket } from 'node:net'
import { KNOWS_PEERS, peerUser } from './local-peer.ts'

const TICKET_PATH = '/.leasehold/'
const COOKIE_PREFIX = 'leasehold-'

const secret = () => randomBytes(24).toString('base64url')
/** Digests are compared, so that the time taken tells nothing of the secret. */
const same = (a: string, b: string) => hash('sha256', a) === hash('sha256', b)

const cookiesOf = ({ headers }: IncomingMessage) => headers.cookie?.split(/;\s*/) ?? []

export type Verdict = { is: 'admitted' } | { is: 'ticket'; setCookie: string } | { is: 'refused'; why: string }

/**
 * The editor has no password, and every web page and local user can reach a loopback port. So a request needs the
 * cookie that only our link gives, must come from the editor's own page, and on Linux from this user's process.
 */
export class EditorGate {
  readonly origin: string
  /** Signs one browser in. It stays in the terminal and the browser's history, so it works only once. */
  readonly link: string
  readonly #ticket = TICKET_PATH + secret()
  #ticketUsed = false
  readonly #cookie: string
  readonly #knowsPeers: boolean
  readonly #peers = new WeakMap<Socket, Promise<number | undefined>>()

  constructor(port: number, knowsPeers = KNOWS_PEERS) {
    this.#knowsPeers = knowsPeers
    this.origin = new URL(`http://127.0.0.1:${port}`).origin
    this.link = this.origin + this.#ticket
    // Cookies know no ports, and several workspaces can be open at once.
    this.#cookie = `${COOKIE_PREFIX}${port}=${secret()}`
  }

  async judge(request: IncomingMessage): Promise<Verdict> {
    const refused = (why: string): Verdict => ({ is: 'refused', why })
    const { host, origin = this.origin, 'sec-fetch-site': site = 'none' } = request.headers
    if (`http://${host}` !== this.origin) return refused(`This editor answers only at ${this.origin}.`)
    if (!(await this.#isOurUser(request.socket))) return refused('This editor belongs to another user.')
    const signedIn = cookiesOf(request).some((cookie) => same(cookie, this.#cookie))
    if (request.method === 'GET' && same(request.url ?? '', this.#ticket)) {
      if (this.#ticketUsed && !signedIn) {
        return refused(
          `This link has been used. In the same browser, go to ${this.origin}; for another, run \`leasehold open --no-browser\`.`,
        )
      }
      this.#ticketUsed = true
      return { is: 'ticket', setCookie: `${this.#cookie}; Path=/; HttpOnly; SameSite=Strict` }
    }
    // SameSite alone would admit a page on another port of this machine.
    const ownPage = origin === this.origin && (site === 'same-origin' || site === 'none')
    return signedIn && ownPage ? { is: 'admitted' } : refused('Use the link that `leasehold open` printed.')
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
