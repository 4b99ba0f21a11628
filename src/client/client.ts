import http, { type IncomingMessage } from 'node:http'
import https, { type RequestOptions } from 'node:https'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Kind, KubeObject } from '../sdk/objects.ts'
import { ApiError, ignoring, UnreachableError } from './errors.ts'

/** Where a cluster is, and how to sign requests to it. */
export interface Connection {
  server: string
  requestOptions(): Promise<RequestOptions>
  /** Called after a 401, before the one retry. */
  forgetCredentials?(): void
}

export interface ClientOptions {
  /** Makes every write a server-side dry run. */
  dryRun?: boolean
  /** A user to impersonate. */
  as?: string
  asGroups?: string[]
  /** Hears each distinct warning of the API server once. */
  onWarning?(message: string): void
}

/** An object's `metadata` is one. The namespace is ignored for a cluster-scoped kind. */
export interface Ref {
  name: string
  namespace?: string
}

export interface Selectors {
  /** Leave it out for all namespaces. */
  namespace?: string
  labelSelector?: string
  fieldSelector?: string
}

export type Query = Record<string, string | number | boolean | undefined | string[]>

export interface Request {
  method?: string
  path: string
  query?: Query
  /** Sent as JSON. */
  body?: unknown
  contentType?: string
  accept?: string
  signal?: AbortSignal
  /** The answer may rightly stay silent for long, as a watch or a followed log does. */
  endless?: boolean
}

export interface WriteOptions {
  dryRun?: boolean
  fieldManager?: string
}

export interface DeleteOptions extends Pick<WriteOptions, 'dryRun'> {
  preconditions?: { uid?: string; resourceVersion?: string }
  propagationPolicy?: 'Background' | 'Foreground' | 'Orphan'
}

const PAGE_SIZE = 500
const SILENCE_LIMIT_MS = 30_000
const MOST_RETRIES = 5
const FIELD_MANAGER = 'leasehold'

export function pathOf(kind: Kind, { namespace, name }: Partial<Ref> = {}): string {
  // A URL would read these as steps to another resource.
  const odd = [namespace, name].find((step) => step === '.' || step === '..' || (step === '' && step === name))
  if (odd !== undefined) throw new Error(`"${odd}" is not a valid name`)
  if (name && kind.namespaced && !namespace) throw new Error(`${kind.kind} ${name} needs a namespace`)
  const root = kind.apiVersion.includes('/') ? '/apis' : '/api'
  const scope = kind.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : ''
  return `${root}/${kind.apiVersion}${scope}/${kind.plural}${name ? `/${encodeURIComponent(name)}` : ''}`
}

export class Client {
  readonly connection: Connection
  readonly options: ClientOptions
  readonly #warned = new Set<string>()

  constructor(connection: Connection, options: ClientOptions = {}) {
    this.connection = connection
    this.options = options
  }

  get<T extends KubeObject>(kind: Kind<T>, ref: Ref): Promise<T> {
    return this.request({ path: pathOf(kind, ref) })
  }

  /** Like `get`, but undefined when there is no such object. A kind that is not installed is still an error. */
  find<T extends KubeObject>(kind: Kind<T>, ref: Ref): Promise<T | undefined> {
    return this.get(kind, ref).catch((error) => {
      if (error instanceof ApiError && error.code === 404 && error.details?.name) return undefined
      throw error
    })
  }

  async list<T extends KubeObject>(kind: Kind<T>, selectors: Selectors = {}): Promise<T[]> {
    return (await this.snapshot(kind, selectors)).items
  }

  /** Every page of a list, and the version from which to watch it. */
  async snapshot<T extends KubeObject>(kind: Kind<T>, { namespace, ...selectors }: Selectors, signal?: AbortSignal) {
    type Page = { items: T[]; metadata: { continue?: string; resourceVersion: string } }
    const items: T[] = []
    let page: Page | undefined
    do {
      const query = { ...selectors, limit: PAGE_SIZE, continue: page?.metadata.continue }
      page = (await this.request({ path: pathOf(kind, { namespace }), query, signal })) as Page
      // The items of built-in kinds come without their type.
      const type = { apiVersion: kind.apiVersion, kind: kind.kind }
      for (const item of page.items) items.push({ ...type, ...item })
    } while (page.metadata.continue)
    return { items, resourceVersion: page.metadata.resourceVersion }
  }

  create<T extends KubeObject>(kind: Kind<T>, object: KubeObject, options?: WriteOptions): Promise<T> {
    const path = pathOf(kind, { namespace: object.metadata.namespace })
    return this.request({ method: 'POST', path, body: object, query: this.#writeQuery(options) })
  }

  /** A merge patch, or a JSON patch when given an array. Put `metadata.resourceVersion` in it to refuse a lost update. */
  patch<T extends KubeObject>(kind: Kind<T>, ref: Ref, patch: object, options?: WriteOptions): Promise<T> {
    const contentType = `application/${Array.isArray(patch) ? 'json' : 'merge'}-patch+json`
    const query = this.#writeQuery(options)
    return this.request({ method: 'PATCH', path: pathOf(kind, ref), body: patch, contentType, query })
  }

  /** Server-side apply. */
  apply<T extends KubeObject>(kind: Kind<T>, object: KubeObject, options?: WriteOptions & { force?: boolean }) {
    const query = { ...this.#writeQuery(options), force: options?.force }
    const contentType = 'application/apply-patch+yaml'
    return this.request<T>({ method: 'PATCH', path: pathOf(kind, object.metadata), body: object, contentType, query })
  }

  /** False when it was already gone. */
  async delete(kind: Kind, ref: Ref, { dryRun, ...options }: DeleteOptions = {}): Promise<boolean> {
    const body = { ...options, dryRun: dryRun || this.options.dryRun ? ['All'] : undefined }
    return (await this.request({ method: 'DELETE', path: pathOf(kind, ref), body }).catch(ignoring(404))) !== undefined
  }

  /** Any request with a JSON answer. The client's `dryRun` does not reach it. */
  async request<T = unknown>(request: Request): Promise<T> {
    return JSON.parse(await text(await this.stream(request)))
  }

  /** Any request, with the answer unread. Throws an ApiError for a refusal. */
  async stream(request: Request): Promise<IncomingMessage> {
    for (let attempt = 0; ; attempt++) {
      const response = await this.#send(request)
      const code = response.statusCode ?? 0
      this.#warn(response)
      if (code < 300) return response
      const body = await text(response)
      if (code === 401 && attempt === 0) this.connection.forgetCredentials?.()
      else if (code === 429 && attempt < MOST_RETRIES) {
        await sleep(1000 * Math.min(10, Number(response.headers['retry-after']) || 1), null, { signal: request.signal })
      } else throw ApiError.fromBody(code, request.path, body)
    }
  }

  /** The address and signed options of a request, for those that leave HTTP for a WebSocket. */
  async prepare({ path, query = {} }: Request): Promise<{ url: URL; options: RequestOptions }> {
    const url = new URL(this.connection.server + path)
    for (const [name, values] of Object.entries(query)) {
      for (const value of [values ?? []].flat()) url.searchParams.append(name, String(value))
    }
    const options = await this.connection.requestOptions()
    const { as, asGroups } = this.options
    const headers = {
      'User-Agent': FIELD_MANAGER,
      ...options.headers,
      ...(as && { 'Impersonate-User': Buffer.from(as).toString('latin1') }),
      ...(asGroups?.length && { 'Impersonate-Group': asGroups }),
    }
    return { url, options: { ...options, headers } }
  }

  async #send(request: Request): Promise<IncomingMessage> {
    const { url, options } = await this.prepare(request)
    const { method = 'GET', signal, contentType = 'application/json' } = request
    const body = request.body === undefined ? undefined : Buffer.from(JSON.stringify(request.body))
    const headers = {
      ...options.headers,
      ...(request.accept && { Accept: request.accept }),
      ...(body && { 'Content-Type': contentType, 'Content-Length': body.length }),
    }
    const transport = url.protocol === 'https:' ? https : http
    return new Promise((resolve, reject) => {
      const outgoing = transport.request(url, { ...options, method, headers, signal, timeout: SILENCE_LIMIT_MS })
      outgoing.on('timeout', () => outgoing.destroy(new Error(`no answer in ${SILENCE_LIMIT_MS / 1000} seconds`)))
      outgoing.on('error', (error) => reject(signal?.aborted ? error : new UnreachableError(url.origin, error)))
      outgoing.on('response', (response) => {
        if (request.endless) response.socket.setTimeout(0).setKeepAlive(true, SILENCE_LIMIT_MS)
        resolve(response)
      })
      outgoing.end(body)
    })
  }

  #writeQuery({ dryRun, fieldManager = FIELD_MANAGER }: WriteOptions = {}): Query {
    const dry = dryRun || this.options.dryRun
    return { fieldManager, fieldValidation: 'Strict', dryRun: dry ? 'All' : undefined }
  }

  #warn(response: IncomingMessage): void {
    for (const header of response.headersDistinct.warning ?? []) {
      const message = /^299 \S+ "(.*)"/.exec(header)?.[1]?.replace(/\\(.)/g, '$1')
      if (!message || this.#warned.has(message)) continue
      this.#warned.add(message)
      this.options.onWarning?.(message)
    }
  }
}
