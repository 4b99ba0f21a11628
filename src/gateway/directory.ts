import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { type Client, pathOf } from '../client/client.ts'
import { ApiError, isApiError } from '../client/errors.ts'
import type { Kind, KubeObject } from '../sdk/objects.ts'
import type { Logger } from '../server/log.ts'

const PAGE_SIZE = 250
const RETRY_MS = 1000
/** The API server ends each watch after this, so one that has silently died is not trusted for long. */
const WATCH_SECONDS = 300

/**
 * Every object of a kind, kept up to date and found by keys. Unlike the client's `watch`, it holds only what `slim`
 * keeps of each, and resumes a watch without listing again.
 */
export class Directory<T extends KubeObject, Entry> {
  /** It has been filled once. */
  ready = false
  readonly #account: Client
  readonly #kind: Kind<T>
  readonly #slim: (object: T) => Entry
  readonly #keysOf: (object: T) => string[]
  readonly #entries = new Map<string, { entry: Entry; keys: string[] }>()
  readonly #index = new Map<string, Set<string>>()
  readonly #closed = new AbortController()

  constructor(
    account: Client,
    kind: Kind<T>,
    slim: (object: T) => Entry,
    keysOf: (object: T) => string[],
    log: Logger,
  ) {
    this.#account = account
    this.#kind = kind
    this.#slim = slim
    this.#keysOf = keysOf
    void this.#run(log)
  }

  /** The entries that have any of these keys, each once. */
  find(...keys: string[]): Entry[] {
    const uids = new Set(keys.flatMap((key) => [...(this.#index.get(key) ?? [])]))
    return [...uids].map((uid) => this.#entries.get(uid)?.entry as Entry)
  }

  close(): void {
    this.#closed.abort()
  }

  #remove(uid: string): void {
    for (const key of this.#entries.get(uid)?.keys ?? []) {
      const uids = this.#index.get(key)
      if (uids?.delete(uid) && uids.size === 0) this.#index.delete(key)
    }
    this.#entries.delete(uid)
  }

  #put(object: T): void {
    const uid = object.metadata.uid as string
    const keys = this.#keysOf(object)
    this.#remove(uid)
    this.#entries.set(uid, { entry: this.#slim(object), keys })
    for (const key of keys) this.#index.set(key, (this.#index.get(key) ?? new Set<string>()).add(uid))
  }

  async #run(log: Logger): Promise<void> {
    const { signal } = this.#closed
    let version: string | undefined
    while (!signal.aborted) {
      try {
        version ??= await this.#list()
        this.ready = true
        for await (version of this.#follow(version));
      } catch (error) {
        if (isApiError(error)) version = undefined
        const expected = signal.aborted || isApiError(error, 410)
        if (!expected) log.warn({ kind: this.#kind.kind, cause: (error as Error).message }, 'cannot watch')
      }
      await sleep(RETRY_MS, null, { signal }).catch(() => {})
    }
  }

  async #list(): Promise<string> {
    type Page = { items: T[]; metadata: { continue?: string; resourceVersion: string } }
    const gone = new Set(this.#entries.keys())
    let page: Page | undefined
    do {
      const query = { limit: PAGE_SIZE, continue: page?.metadata.continue }
      page = (await this.#account.request({ path: pathOf(this.#kind), query, signal: this.#closed.signal })) as Page
      for (const object of page.items) {
        gone.delete(object.metadata.uid as string)
        this.#put(object)
      }
    } while (page.metadata.continue)
    for (const uid of gone) this.#remove(uid)
    return page.metadata.resourceVersion
  }

  /** Applies each change, and yields the version to resume from. */
  async *#follow(resourceVersion: string): AsyncGenerator<string> {
    const path = pathOf(this.#kind)
    const query = { watch: true, allowWatchBookmarks: true, timeoutSeconds: WATCH_SECONDS, resourceVersion }
    const stream = await this.#account.stream({ path, query, signal: this.#closed.signal, endless: true })
    try {
      for await (const line of createInterface({ input: stream })) {
        const { type, object } = JSON.parse(line)
        if (type === 'ERROR') throw new ApiError(object.code, path, object)
        if (type === 'DELETED') this.#remove(object.metadata.uid)
        else if (type !== 'BOOKMARK') this.#put(object)
        yield object.metadata.resourceVersion
      }
    } finally {
      stream.removeAllListeners('error').destroy()
    }
  }
}
