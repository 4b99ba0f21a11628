import { randomBytes } from 'node:crypto'
import { type Client, pathOf } from '../client/client.ts'
import { ignoring } from '../client/errors.ts'
import type { Identity } from '../client/identity.ts'
import { digest, type Kind, type KubeObject, typeOf } from '../sdk/index.ts'
import { derive, seal, unseal } from './keys.ts'
import type { Tokens } from './provider.ts'

// A refresh on an open WebSocket can write no cookie, and many providers accept each refresh token only once. So the
// tokens have one home that every replica and origin shares: a Lease, encrypted with a secret that only cookies hold.

export const Lease: Kind = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', plural: 'leases', namespaced: true }

const RECORD = 'leasehold.dev/session'
/** In seconds since 1970, which a label selector can compare. */
const ENDS = 'leasehold.dev/session-ends'
const USER = 'leasehold.dev/user-digest'
const MOST_PER_USER = 20

/** What a cookie holds, sealed. */
export interface SessionKey {
  id: string
  secret: string
  ends: number
}

export interface SessionRecord {
  tokens: Tokens
  /** As the API server maps the ID token. Absent until it has been asked. */
  identity?: Identity
  /** When the provider was asked for these tokens. */
  refreshedAt: number
  /** Until then, some replica is refreshing them. */
  lockedUntil?: number
}

export interface Stored {
  record: SessionRecord
  version?: string
}

const secretOf = ({ secret }: SessionKey) => derive(secret, 'leasehold session')

export class SessionStore {
  readonly #account: Client
  readonly #namespace: string
  readonly #now: () => number

  constructor(account: Client, namespace: string, now: () => number) {
    this.#account = account
    this.#namespace = namespace
    this.#now = now
  }

  #ref({ id }: Pick<SessionKey, 'id'>) {
    return { name: id, namespace: this.#namespace }
  }

  async #annotations(key: SessionKey, record: SessionRecord) {
    return { [RECORD]: await seal(secretOf(key), key.id, record, key.ends) }
  }

  /** Ends the user's oldest sessions beyond a limit, so that nobody can fill the cluster's store. */
  async create(record: SessionRecord, username: string, ends: number): Promise<SessionKey> {
    const key = { id: randomBytes(16).toString('hex'), secret: randomBytes(32).toString('base64url'), ends }
    const labels = { [ENDS]: String(Math.ceil(ends / 1000)), [USER]: digest(username, 32) }
    const metadata = { ...this.#ref(key), labels, annotations: await this.#annotations(key, record) }
    const earlier = await this.#account.list(Lease, {
      namespace: this.#namespace,
      labelSelector: `${USER}=${labels[USER]}`,
    })
    const endOf = (lease: KubeObject) => Number(lease.metadata.labels?.[ENDS])
    for (const old of earlier.sort((a, b) => endOf(b) - endOf(a)).slice(MOST_PER_USER - 1)) {
      await this.#account.delete(Lease, old.metadata)
    }
    await this.#account.create(Lease, { ...typeOf(Lease), metadata })
    return key
  }

  async read(key: SessionKey): Promise<Stored | undefined> {
    const { annotations, resourceVersion } = (await this.#account.find(Lease, this.#ref(key)))?.metadata ?? {}
    const record = await unseal<SessionRecord>(() => secretOf(key), key.id, annotations?.[RECORD], this.#now())
    return record && { record, version: resourceVersion }
  }

  /** Undefined when the session has gone, or has changed since `version`. */
  async write(key: SessionKey, record: SessionRecord, version?: string): Promise<Stored | undefined> {
    const metadata = { resourceVersion: version, annotations: await this.#annotations(key, record) }
    const lease = await this.#account.patch(Lease, this.#ref(key), { metadata }).catch(ignoring(404, 409))
    return lease && { record, version: lease.metadata.resourceVersion }
  }

  async delete(key: SessionKey): Promise<void> {
    await this.#account.delete(Lease, this.#ref(key))
  }

  async deleteEnded(): Promise<void> {
    const query = { labelSelector: `${ENDS}<${Math.floor(this.#now() / 1000)}` }
    await this.#account.request({ method: 'DELETE', path: pathOf(Lease, { namespace: this.#namespace }), query })
  }
}
