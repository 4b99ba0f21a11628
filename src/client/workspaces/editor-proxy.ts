import { once } from 'node:events'
import { Agent, createServer, type IncomingMessage, request, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { type Duplex, pipeline } from 'node:stream'
import { EditorGate } from './editor-gate.ts'

export interface EditorProxyOptions {
  /** Opens a connection to the editor. */
  connect(): Promise<Duplex>
  /** Where in the editor to start. */
  path: string
  /** The default is a free one. */
  port?: number
}

export interface EditorProxy {
  link: string
  close(): void
}

/** A page that leads on. After a redirect, a browser would hold back a strict cookie. */
export function forwardingPage(url: string): string {
  const escaped = url.replace(/["&'<>]/g, (character) => `&#${character.charCodeAt(0)};`)
  return `<!doctype html><meta charset="utf-8"><meta http-equiv="refresh" content="0;url=${escaped}"><a href="${escaped}">Open the editor</a>\n`
}

function answer(response: ServerResponse, code: number, body: string, headers: Record<string, string> = {}): void {
  const usual = { 'Content-Type': 'text/plain; charset=utf-8', 'X-Content-Type-Options': 'nosniff' }
  response.writeHead(code, { ...usual, 'Cache-Control': 'no-store', 'Referrer-Policy': 'no-referrer', ...headers })
  response.end(body)
}

/** A forwarded connection takes a few round trips to open, so the agent keeps them. */
function agentOver(connect: () => Promise<Duplex>): Agent {
  const same = function (this: Duplex) {
    return this
  }
  const socketMethods = { setKeepAlive: same, setNoDelay: same, setTimeout: same, ref: same, unref: same }
  return Object.assign(new Agent({ keepAlive: true }), {
    createConnection(_options: unknown, done: (error: Error | null, stream?: Duplex) => void) {
      connect().then((stream) => done(null, Object.assign(stream, socketMethods)), done)
    },
  })
}

/** Serves a workspace's editor on 127.0.0.1, to the one browser that follows `link`. */
export async function serveEditor({ connect, path, port = 0 }: EditorProxyOptions): Promise<EditorProxy> {
  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 120_000 }).listen(port, '127.0.0.1')
  await once(server, 'listening').catch((error) => {
    throw new Error(`cannot listen on port ${port} (${error.code}); choose another with --port`)
  })
  const gate = new EditorGate((server.address() as AddressInfo).port)
  const agent = agentOver(connect)
  const tunnels = new Set<Duplex>()
  const headersOf = (incoming: IncomingMessage) => {
    const { cookie: _, ...headers } = incoming.headers
    const cookie = gate.cookiesToForward(incoming)
    return cookie ? { ...headers, cookie } : headers
  }

  const forward = (incoming: IncomingMessage, response: ServerResponse) => {
    const outgoing = request({ agent, method: incoming.method, path: incoming.url, headers: headersOf(incoming) })
    outgoing.on('response', (reply) => {
      pipeline(reply, response.writeHead(reply.statusCode ?? 502, reply.headers), () => {})
    })
    outgoing.on('error', (error) => {
      if (response.headersSent) response.destroy()
      // The editor closed a kept connection just as it was used again.
      else if (outgoing.reusedSocket && incoming.method === 'GET' && !response.destroyed) forward(incoming, response)
      else answer(response, 502, `The editor does not answer: ${error.message}\n`)
    })
    response.on('close', () => response.writableFinished || outgoing.destroy())
    incoming.pipe(outgoing)
  }

  const handle = async (incoming: IncomingMessage, response: ServerResponse) => {
    const verdict = await gate.judge(incoming)
    if (verdict.is === 'admitted') return forward(incoming, response)
    if (verdict.is === 'refused') return answer(response, 403, `${verdict.why}\n`)
    const page = forwardingPage(`${gate.origin}/${path.replace(/^\/+/, '')}`)
    answer(response, 200, page, { 'Content-Type': 'text/html', 'Set-Cookie': verdict.setCookie })
  }

  const tunnel = async (incoming: IncomingMessage, socket: Duplex, head: Buffer) => {
    tunnels.add(socket.on('error', () => {}).on('close', () => tunnels.delete(socket)))
    if ((await gate.judge(incoming)).is !== 'admitted') return void socket.end('HTTP/1.1 403 Forbidden\r\n\r\n')
    const editor = await connect()
    const lines = Object.entries(headersOf(incoming)).map(([name, value]) => `${name}: ${value}\r\n`)
    editor.write(`${incoming.method} ${incoming.url} HTTP/1.1\r\n${lines.join('')}\r\n`, 'latin1')
    if (head.length > 0) editor.write(head)
    pipeline(socket, editor, socket, () => editor.destroy())
  }

  server.on('request', (incoming, response) => handle(incoming, response).catch(() => response.destroy()))
  server.on('upgrade', (incoming, socket, head) => tunnel(incoming, socket, head).catch(() => socket.destroy()))
  return {
    link: gate.link,
    close() {
      server.close().closeAllConnections()
      agent.destroy()
      for (const socket of tunnels) socket.destroy()
    },
  }
}
