import { Agent, createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http'
import type { LookupFunction, Socket } from 'node:net'
import { audienceOf, type DoorConfig } from '../../hooks/workspace/layout.ts'
import { HOP_BY_HOP, headersWithout, type Relay, relay, relayUpgrade, responseOn } from '../relay/relay.ts'
import { DOOR_HEADER, PASS_HEADER, passChecker } from './pass.ts'

const KEEP_ALIVE_MS = 120_000
const MOST_CONNECTIONS = 4096
const OURS = [PASS_HEADER, DOOR_HEADER]
const NOT_PASSED_ON = [...OURS, ...HOP_BY_HOP]

/** Some development servers listen on only one of the two. */
const loopback: LookupFunction = (_name, _options, found) =>
  found(null, [
    { address: '127.0.0.1', family: 4 },
    { address: '::1', family: 6 },
  ])

function answer(response: ServerResponse, code: number, verdict: string, text: string): void {
  response.writeHead(code, { [DOOR_HEADER]: verdict, 'Content-Type': 'text/plain', Connection: 'close' }).end(text)
}

/** Passes HTTP and WebSockets on to the port that each request's pass names, and refuses all else. */
export function createDoor({ workspaceUid, publicKeys, editor, endpoints }: DoorConfig, podUid: string): Server {
  const ports = [...endpoints, ...(editor ? [editor] : [])].map(({ port }) => port)
  const portFor = passChecker({ audience: audienceOf(workspaceUid, podUid), publicKeys, ports })
  const agent = new Agent({ keepAlive: true, noDelay: true })

  /** Undefined once the request has been refused. */
  const wayIn = async (incoming: IncomingMessage, response: ServerResponse, dropped: string[]) => {
    const port = await portFor(incoming.headers[PASS_HEADER])
    if (!port) return void answer(response, 401, 'refused', 'Come in through the gateway.\n')
    return {
      target: { agent, host: 'localhost', port, lookup: loopback, headers: headersWithout(incoming, dropped) },
      replyHeaders: (reply) => headersWithout(reply, NOT_PASSED_ON),
      fail: () => answer(response, 502, 'unreachable', `Nothing answers on port ${port} of the workspace.\n`),
    } satisfies Relay
  }

  const forward = async (incoming: IncomingMessage, response: ServerResponse) => {
    const way = await wayIn(incoming, response, NOT_PASSED_ON)
    if (way) relay(incoming, response, way)
  }

  const upgrade = async (incoming: IncomingMessage, socket: Socket, early: Buffer) => {
    const response = responseOn(incoming, socket)
    const way = await wayIn(incoming, response, OURS)
    if (way) relayUpgrade(incoming, response, early, way)
  }

  // An upload may take any time. TCP's keepalive clears the connections of a gateway whose node has gone.
  const server = createServer({
    requestTimeout: 0,
    // As much as the gateway takes, for apps with large cookies.
    maxHeaderSize: 64 * 1024,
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
