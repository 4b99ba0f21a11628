import { createPrivateKey } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo, Socket } from 'node:net'
import { PASS_HEADER, signPass } from '../../src/agent/pass.ts'
import { HOP_BY_HOP, headersWithout, relay, relayUpgrade, responseOn } from '../../src/relay/relay.ts'

// Brings a browser to a workspace's editor through its door, with no sign-in. It prints its address.
// Usage: pass-proxy.ts KEY-FILE DOOR-AS-JSON

const key = createPrivateKey(readFileSync(process.argv[2] as string))
const door = JSON.parse(process.argv[3] as string)

async function wayIn(incoming: IncomingMessage, response: ServerResponse) {
  const headers = { ...incoming.headers, [PASS_HEADER]: await signPass(key, door, door.editor.port) }
  return {
    target: { host: door.host, port: door.port, headers },
    replyHeaders: (reply: IncomingMessage) => headersWithout(reply, HOP_BY_HOP),
    fail: () => void response.writeHead(502).end(),
  }
}

const server = createServer(async (incoming, response) => relay(incoming, response, await wayIn(incoming, response)))
  .on('upgrade', async (incoming, socket, early) => {
    const response = responseOn(incoming, socket as Socket)
    relayUpgrade(incoming, response, early, await wayIn(incoming, response))
  })
  .listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`))
