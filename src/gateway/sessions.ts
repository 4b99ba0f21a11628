import { setTimeout as sleep } from 'node:timers/promises'
import type { Client } from '../client/client.ts'
import { isApiError } from '../client/errors.ts'
import { type Identity, whoAmI } from '../client/identity.ts'
import { Refusal } from '../server/refusal.ts'
import { PROVIDER_SECONDS, type Provider, type Tokens } from './provider.ts'
import type { SessionKey, SessionRecord, SessionStore, Stored } from './session-store.ts'
import { REFRESH_MS, STALE_TOKENS_MS } from './timing.ts'

/** Long enough to find the provider, ask it, and store its answer. */
const LOCK_MS = 3 * PROVIDER_SECONDS * 1000
const POLL_MS = 200
/** A replica that cannot store its new tokens tries this often, and the others leave it a few tries. */
const SAVE_MS = 1000
const IDENTIFY_MS = 2000

/** Someone who is signed in. */
export interface Visitor {
  key: SessionKey
  identity: Identity
  /** Acts with their own ID token, so it may do just what their kubectl may. */
  client: Client
}

export interface SessionsOptions {
  store: SessionStore
  provider: Pick<Provider, 'refresh'>
  clientWith(token: string): Client
  lifetimeMs: number
  now(): number
  onFault(error: Error): void
}

export class Sessions {
  readonly #options: SessionsOptions
  readonly #lookups = new Map<string, Promise<Visitor | undefined>>()

  constructor(options: SessionsOptions) {
    this.#options = options
  }

  async begin(tokens: Tokens): Promise<Visitor> {
    const { store, clientWith, lifetimeMs, now } = this.#options
    const identity = await this.#identify(tokens)
    const key = await store.create({ tokens, identity, refreshedAt: now() }, identity.username, now() + lifetimeMs)
    return { key, identity, client: clientWith(tokens.idToken) }
  }

  /** Reads the session afresh, and renews its tokens when they are due. Undefined once it has ended. */
  find(key: SessionKey): Promise<Visitor | undefined> {
    const lookup = this.#lookups.get(key.id) ?? this.#find(key).finally(() => this.#lookups.delete(key.id))
    this.#lookups.set(key.id, lookup)
    return lookup
  }

  end(key: SessionKey): Promise<void> {
    return this.#options.store.delete(key)
  }

  /** A replica that stops between the provider's answer and storing it would lose the only good refresh token. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#lookups.values())
  }

  async #identify({ idToken }: Tokens): Promise<Identity> {
    const { username, groups } = await whoAmI(this.#options.clientWith(idToken)).catch((error) => {
      if (!isApiError(error, 401)) throw error
      const advice = "An administrator must have the API server trust this provider and the gateway's client ID."
      throw new Refusal(502, `The cluster does not accept your ID token. ${advice}`)
    })
    return { username, groups }
  }

  async #find(key: SessionKey): Promise<Visitor | undefined> {
    const record = await this.#current(key)
    if (!record) return undefined
    const identity = record.identity ?? (await this.#identify(record.tokens))
    return { key, identity, client: this.#options.clientWith(record.tokens.idToken) }
  }

  #age({ refreshedAt }: SessionRecord): number {
    return this.#options.now() - refreshedAt
  }

  #isUsable(record: SessionRecord): boolean {
    return this.#age(record) < Math.min(STALE_TOKENS_MS, record.tokens.lifetime * 0.75)
  }

  async #current(key: SessionKey): Promise<SessionRecord | undefined> {
    const { store, now } = this.#options
    for (;;) {
      const { record, version } = (await store.read(key)) ?? {}
      if (!record || this.#age(record) < Math.min(REFRESH_MS, record.tokens.lifetime / 2)) return record
      const free = (record.lockedUntil ?? 0) < now()
      // Its holder may only have been cut off from the API server. If it stores its tokens meanwhile, our write fails.
      if (free && record.lockedUntil) await sleep(3 * SAVE_MS)
      const locked = free && (await store.write(key, { ...record, lockedUntil: now() + LOCK_MS }, version))
      if (locked) return this.#refresh(key, locked)
      if (this.#isUsable(record)) return record
      await sleep(POLL_MS)
    }
  }

  async #refresh(key: SessionKey, { record, version }: Stored): Promise<SessionRecord | undefined> {
    const { store, provider, now, onFault } = this.#options
    const refreshedAt = now()
    let tokens: Tokens | undefined
    try {
      tokens = await provider.refresh(record.tokens)
    } catch (error) {
      onFault(error as Error)
      await store.write(key, { ...record, lockedUntil: undefined }, version)
      if (this.#isUsable(record)) return record
      throw error
    }
    if (!tokens) return void (await store.delete(key))
    // The old refresh token may be spent, so the new one is stored whatever else fails.
    const identity = await Promise.race([this.#identify(tokens).catch(() => undefined), sleep(IDENTIFY_MS, undefined)])
    return this.#save(key, { tokens, identity, refreshedAt })
  }

  async #save(key: SessionKey, record: SessionRecord): Promise<SessionRecord | undefined> {
    for (;;) {
      try {
        return (await this.#options.store.write(key, record))?.record
      } catch (error) {
        if (this.#options.now() > key.ends) throw error
        await sleep(SAVE_MS)
      }
    }
  }
}
