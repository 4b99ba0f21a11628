import type { Workspace } from '../../../hooks/workspace/index.ts'
import { signPass } from '../../agent/pass.ts'
import type { Client, Ref } from '../../client/client.ts'
import { Refusal } from '../../server/refusal.ts'
import { placeIn } from '../hosts.ts'
import type { SessionKey } from '../session-store.ts'
import { notSignedIn } from '../sign-in.ts'
import type { Context } from '../site.ts'
import { RECHECK_MS, STALE_VERDICT_MS } from '../timing.ts'
import { behind, findDoor, notYours, workspaceToOpen } from './rights.ts'

/** A pod's address goes to another pod once it has ended, so it is trusted only briefly. */
const ROUTE_MS = 2000

/** What the cookie of a workspace's host holds. */
export interface Admission {
  key: SessionKey
  ref: Ref
}

export interface Route {
  host: string
  port: number
  pass: string
  username: string
  at: number
}

interface Verdict {
  at: number
  client: Client
  username: string
  workspace: Workspace
  port?: number
}

/** One session on one host of a workspace: whether it may be there, and what it has open. */
export class Stay {
  readonly admission: Admission
  readonly label: string
  readonly open = new Set<{ destroy(): void }>()
  readonly #context: Context
  #verdict: Verdict | undefined
  #route: Route | undefined
  #checking: Promise<void> | undefined
  #routing: Promise<Route | undefined> | undefined

  constructor(admission: Admission, label: string, context: Context) {
    this.admission = admission
    this.label = label
    this.#context = context
  }

  get #age(): number {
    return this.#context.now() - (this.#verdict?.at ?? Number.NEGATIVE_INFINITY)
  }

  /** Where requests go, if that is known without asking. */
  get route(): Route | undefined {
    const route = this.#route
    return route && this.#context.now() - route.at < ROUTE_MS && this.#age < STALE_VERDICT_MS ? route : undefined
  }

  get isOver(): boolean {
    return this.open.size === 0 && !this.#checking && !this.#routing && this.#age >= RECHECK_MS
  }

  /** Undefined while the workspace does not run. Throws when the visitor may not come in. */
  findRoute(): Promise<Route | undefined> {
    this.#routing ??= this.#findRoute().finally(() => {
      this.#routing = undefined
    })
    return this.#routing
  }

  get isDue(): boolean {
    return this.open.size > 0 && !this.#checking && this.#age >= RECHECK_MS
  }

  closeIfStale(): void {
    if (this.#age >= STALE_VERDICT_MS) this.close()
  }

  close(): void {
    for (const connection of this.open) connection.destroy()
  }

  /** Asks again whether the visitor may be here. A no closes everything. */
  check(): Promise<void> {
    this.#checking ??= this.#judge().finally(() => {
      this.#checking = undefined
    })
    return this.#checking
  }

  async #judge(): Promise<void> {
    const { sessions, account, log, now } = this.#context
    const { key, ref } = this.admission
    const at = now()
    try {
      const visitor = await sessions.find(key)
      if (!visitor) throw notSignedIn()
      const { metadata } = await workspaceToOpen(visitor, ref, account)
      const place = placeIn(this.label, metadata)
      if (!place) throw notYours()
      // A devfile can be large, and there are thousands of these.
      const workspace = { metadata: { ...ref, uid: metadata.uid } } as Workspace
      this.#verdict = { at, client: visitor.client, username: visitor.identity.username, workspace, port: place.port }
    } catch (error) {
      if (error instanceof Refusal && error.statusCode < 500) {
        if (this.open.size > 0) log.info({ ...ref, connections: this.open.size }, 'access has ended')
        this.#verdict = undefined
        this.close()
      }
      if (this.#age >= STALE_VERDICT_MS) throw error
    }
  }

  async #findRoute(): Promise<Route | undefined> {
    const { keys, now } = this.#context
    if (this.#age >= RECHECK_MS) await this.check()
    const { client, username, workspace, port } = this.#verdict as Verdict
    const at = now()
    const door = await findDoor(client, workspace)
    if (!door) return undefined
    const signer = keys.signerFor(door.publicKeys)
    if (!signer) throw new Refusal(409, "This workspace started before its class had the gateway's key. Restart it.")
    const pass = await signPass(signer, door, behind(door, port).port)
    if (this.#age >= STALE_VERDICT_MS) throw notYours()
    this.#route = { host: door.host, port: door.port, pass, username, at }
    return this.#route
  }
}
