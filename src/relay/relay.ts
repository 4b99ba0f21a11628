import { type ClientRequest, type IncomingMessage, type RequestOptions, request, ServerResponse } from 'node:http'
import type { Socket } from 'node:net'

/** These belong to one connection. An upgrade is the exception: it takes the connection over. */
export const HOP_BY_HOP = ['connection', 'keep-alive', 'proxy-connection', 'trailer', 'upgrade']

export interface Relay {
  /** Where to send the request, and its headers. */
  target: RequestOptions
  /** The headers to pass back, as a flat list of names and values. Throws to treat the reply as a failure. */
  replyHeaders(reply: IncomingMessage): string[]
  /** Answers in place of a target that gave no usable reply. */
  fail(error: Error): void
}

export function headersWithout({ rawHeaders }: IncomingMessage, names: readonly string[]): string[] {
  return rawHeaders.filter((_, index) => !names.includes((rawHeaders[index & ~1] as string).toLowerCase()))
}

/** Node gives an upgrade no response object. This one ends the connection, so nothing unchecked can follow. */
export function responseOn(incoming: IncomingMessage, socket: Socket): ServerResponse {
  const response = new ServerResponse(incoming)
  response.shouldKeepAlive = false
  response.assignSocket(socket)
  socket.on('error', () => {}).on('drain', () => response.emit('drain'))
  return response.on('finish', () => socket.destroySoon())
}

function hasBody({ headers }: IncomingMessage): boolean {
  return headers['content-length'] !== undefined || headers['transfer-encoding'] !== undefined
}

type Join = (reply: IncomingMessage, inner: Socket, early: Buffer) => void

function send(incoming: IncomingMessage, response: ServerResponse, way: Relay, join?: Join): ClientRequest {
  const outgoing = request(Object.assign({ method: incoming.method, path: incoming.url }, way.target))
  let begun = false
  outgoing.on('response', (reply) => {
    try {
      const { statusCode = 0 } = reply
      if (statusCode < 200) throw new Error(`an answer of ${statusCode}`)
      const headers = way.replyHeaders(reply)
      // If this throws, it leaves the response unfit for any other answer.
      begun = true
      response.writeHead(statusCode, headers)
    } catch (error) {
      return void outgoing.destroy(error as Error)
    }
    // The first event of a stream may be long in coming.
    if (!reply.headers['content-length']) process.nextTick(() => reply.complete || response.flushHeaders())
    // `pipeline` would make an AbortController and an error for every request.
    reply.on('error', () => response.destroy()).pipe(response)
  })
  outgoing.on('error', (error: NodeJS.ErrnoException) => {
    // The target closed a kept connection just as it was used again.
    const stale = outgoing.reusedSocket && error.code === 'ECONNRESET'
    if (begun || response.destroyed) response.destroy()
    else if (stale && incoming.method === 'GET' && !hasBody(incoming)) send(incoming, response, way).end()
    else way.fail(error)
  })
  const unasked: Join = (_reply, inner) => {
    inner.destroy()
    way.fail(new Error('an upgrade that was not asked for'))
  }
  outgoing.on('upgrade', join ?? unasked)
  response.on('close', () => response.writableFinished || outgoing.destroy())
  return outgoing
}

/** Passes a request on, and its answer back. */
export function relay(incoming: IncomingMessage, response: ServerResponse, way: Relay): void {
  if (response.destroyed) return
  const outgoing = send(incoming, response, way)
  if (hasBody(incoming)) incoming.pipe(outgoing)
  else outgoing.end()
}

/** Joins two sockets until either closes. What has already arrived is still delivered. */
export function splice(one: Socket, other: Socket): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.on('error', () => to.destroy()).on('close', () => (from.readableEnded ? to.destroySoon() : to.destroy()))
    from.setNoDelay().pipe(to)
  }
}

/** Passes an upgrade on. `response` is from `responseOn`, and `early` what followed the request's headers. */
export function relayUpgrade(incoming: IncomingMessage, response: ServerResponse, early: Buffer, way: Relay): void {
  const { socket } = incoming
  if (socket.destroyed) return
  const join: Join = (reply, inner, innerEarly) => {
    splice(socket, inner)
    try {
      const headers = ['Connection', 'Upgrade', 'Upgrade', reply.headers.upgrade, ...way.replyHeaders(reply)]
      const lines = headers.map((text, index) => text + (index % 2 === 0 ? ': ' : '\r\n'))
      socket.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`, 'latin1')
    } catch {
      return void socket.destroy()
    }
    if (innerEarly.length > 0) socket.write(innerEarly)
    if (early.length > 0) inner.write(early)
  }
  send(incoming, response, { ...way, target: { ...way.target, agent: false } }, join).end()
}
