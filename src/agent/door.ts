import {
  Agent,
  createServer,
  type IncomingMessage,
  type RequestOptions,
  request,
  type Server,
  ServerResponse,
} from 'node:http'
import type { LookupFunction, Socket } from 'node:net'
import { pipeline } from 'node:stream'
import { audienceOf, type DoorConfig } from '../../hooks/workspace/layout.ts'
import { DOOR_HEADER, PASS_HEADER, passChecker } from './pass.ts'

const KEEP_ALIVE_MS = 120_000
const MOST_CONNECTIONS = 4096
/** These belong to one connection. An upgrade is the exception: it takes the connection over. */
const HOP_BY_HOP = ['connection', 'keep-alive', 'proxy-connection', 'upgrade']
const OURS = [PASS_HEADER, DOOR_HEADER]
const NOT_PASSED_ON = [...OURS, ...HOP_BY_HOP]

/** Some development servers listen on only one of the two. */
const loopback: LookupFunction = (_name, _options, found) =>
  found(null, [
    { address: '127.0.0.1', family: 4 },
    { address: '::1', family: 6 },
  ])

function headersWithout({ rawHeaders }: IncomingMessage, names: string[]): string[] {
  return rawHeaders.filter((_, index) => !names.includes((rawHeaders[index & ~1] as string).toLowerCase()))
}

function answer(response: ServerResponse, code: number, verdict: string, text: string): void {
  response.writeHead(code, { [DOOR_HEADER]: verdict, 'Content-Type': 'text/plain', Connection: 'close' }).end(text)
}

const refuse = (response: ServerResponse) => answer(response, 401, 'refused', 'Come in through the gateway.\n')

/** Node gives an upgrade no response object. This one ends the connection, so nothing unchecked can follow. */
function responseOn(incoming: IncomingMessage, socket: Socket): ServerResponse {
  const response = new ServerResponse(incoming)
  response.shouldKeepAlive = false
  response.assignSocket(socket)
  socket.on('drain', () => response.emit('drain'))
  return response.on('finish', () => socket.destroySoon())
}

function send(incoming: IncomingMessage, response: ServerResponse, port: number, options: RequestOptions) {
  const { method, url: path } = incoming
  const outgoing = request({ method, path, host: 'localhost', port, lookup: loopback, ...options })
  outgoing.on('response', (reply) => {
    try {
      response.writeHead(reply.statusCode ?? 502, headersWithout(reply, NOT_PASSED_ON))
    } catch (error) {
      return void outgoing.destroy(error as Error)
    }
    // The first event of a stream may be long in coming.
    if (!reply.headers['content-length']) response.flushHeaders()
    pipeline(reply, response, () => {})
  })
  outgoing.on('error', () => {
    const { 'content-length': length, 'transfer-encoding': encoding } = incoming.headers
    if (response.headersSent || response.destroyed) response.destroy()
    // The program closed a kept connection just as it was used again.
    else if (outgoing.reusedSocket && method === 'GET' && !length && !encoding)
      send(incoming, response, port, options).end()
    else answer(response, 502, 'unreachable', `Nothing answers on port ${port} of the workspace.\n`)
  })
  response.on('close', () => response.writableFinished || outgoing.destroy())
  return outgoing
}

function join(socket: Socket, early: Buffer, reply: IncomingMessage, inner: Socket, innerEarly: Buffer): void {
  const lines = headersWithout(reply, OURS).map((text, index) => text + (index % 2 === 0 ? ': ' : '\r\n'))
  socket.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`, 'latin1')
  if (innerEarly.length > 0) socket.write(innerEarly)
  if (early.length > 0) inner.write(early)
  pipeline(socket, inner.setNoDelay(), socket, () => inner.destroy())
}

/** Passes HTTP and WebSockets on to the port that each request's pass names, and refuses all else. */
export function createDoor({ workspaceUid, publicKeys, editor, endpoints }: DoorConfig, podUid: string): Server {
  const ports = [...endpoints, ...(editor ? [editor] : [])].map(({ port }) => port)
  const portFor = passChecker({ audience: audienceOf(workspaceUid, podUid), publicKeys, ports })
  const agent = new Agent({ keepAlive: true, noDelay: true })

  const forward = async (incoming: IncomingMessage, response: ServerResponse) => {
    const port = await portFor(incoming.headers[PASS_HEADER])
    if (!port) return refuse(response)
    if (response.destroyed) return
    incoming.pipe(send(incoming, response, port, { agent, headers: headersWithout(incoming, NOT_PASSED_ON) }))
  }

  const upgrade = async (incoming: IncomingMessage, socket: Socket, early: Buffer) => {
    socket.on('error', () => {})
    const response = responseOn(incoming, socket)
    const port = await portFor(incoming.headers[PASS_HEADER])
    if (!port) return refuse(response)
    if (socket.destroyed) return
    send(incoming, response, port, { agent: false, headers: headersWithout(incoming, OURS) })
      .on('upgrade', (reply, inner, innerEarly) => join(socket, early, reply, inner, innerEarly))
      .end()
  }

  // An upload may take any time. TCP's keepalive clears the connections of a gateway whose node has gone.
  const server = createServer({
    requestTimeout: 0,
    headersTimeout: 60_000,
    keepAliveTimeout: KEEP_ALIVE_MS,
    keepAlive: true,
    keepAliveInitialDelay: KEEP_ALIVE_MS,
  })
  server.maxConnections = MOST_CONNECTIONS
  return server
    .on('request', (incoming, response) => forward(incoming, response).catch(() => response.destroy()))
    .on('upgrade', (incoming, socket, early) =>
      upgrade(incoming, socket as Socket, early).catch(() => socket.destroy()),
    )
    .on('close', () => agent.destroy())
}
