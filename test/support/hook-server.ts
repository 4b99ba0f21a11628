import { once } from 'node:events'
import { type ClientHttp2Session, type ClientHttp2Stream, connect, type SecureClientSessionOptions } from 'node:http2'
import { generate } from 'selfsigned'
import { createLogger } from '../../src/server/log.ts'
import { type ServerOptions, startServer } from '../../src/server/server.ts'
import { toyHook } from './toy-hook.ts'

export interface Reply {
  status: number
  headers: Record<string, any>
  text: string
  json: any
}

export async function replyOf(stream: ClientHttp2Stream): Promise<Reply> {
  const [headers] = await once(stream, 'response')
  const text = Buffer.concat(await stream.toArray()).toString()
  const json = /json/.test(headers['content-type']) ? JSON.parse(text) : undefined
  return { status: headers[':status'], headers, text, json }
}

/** One HTTP/2 connection. */
export class Caller {
  readonly session: ClientHttp2Session

  constructor(origin: string, tls: SecureClientSessionOptions = { rejectUnauthorized: false }) {
    // A failed connection also fails its streams, where tests see it.
    this.session = connect(origin, tls).on('error', () => {})
  }

  get(path: string, headers: object = {}): Promise<Reply> {
    return replyOf(this.session.request({ ':path': path, ...headers }))
  }

  /** Sends the headers of a POST, and leaves the body to the test. */
  begin(path: string, headers: object = {}): ClientHttp2Stream {
    return this.session.request({ ':method': 'POST', ':path': path, 'content-type': 'application/json', ...headers })
  }

  post(path: string, body: unknown, headers: object = {}): Promise<Reply> {
    return replyOf(this.begin(path, headers).end(typeof body === 'string' ? body : JSON.stringify(body)))
  }
}

export const NOW = new Date('2027-01-01T00:00:00Z')

/** The real server on a free loopback port, with its log captured. */
export async function serveForTest(t: any, options: Partial<ServerOptions> = {}) {
  const logs: any[] = []
  const log = createLogger('debug', { write: (line) => logs.push(JSON.parse(line)) })
  // A busy machine must not make it shed.
  const defaults = { host: '127.0.0.1', port: 0, hooks: [toyHook], now: () => NOW, reloadMs: 20, maxDelayMs: 0 }
  const server = await startServer({ ...defaults, log, ...options })
  const callers: Caller[] = []
  const call = (tls?: SecureClientSessionOptions) => callers[callers.push(new Caller(server.origin, tls)) - 1] as Caller
  t.teardown(() => {
    for (const caller of callers) caller.session.destroy()
    return server.close()
  })
  return { server, logs, call }
}

export interface Pair {
  cert: string
  key: string
  publicKey: string
}

/** A CA. Given an earlier one, it is that CA renewed with the same key. */
export async function authority(name: string, renewed?: Pair): Promise<Pair> {
  const made = await generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    keyPair: renewed && { privateKey: renewed.key, publicKey: renewed.publicKey },
    extensions: [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', keyCertSign: true },
    ],
  })
  return { cert: made.cert, key: made.private, publicKey: made.public }
}

export async function issue(ca: Pair, name: string, use: 'serverAuth' | 'clientAuth'): Promise<Pair> {
  const made = await generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    ca,
    extensions: [
      { name: 'extKeyUsage', [use]: true },
      {
        name: 'subjectAltName',
        altNames: [
          { type: 2, value: name },
          { type: 7, ip: '127.0.0.1' },
        ],
      },
    ],
  })
  return { cert: made.cert, key: made.private, publicKey: made.public }
}
