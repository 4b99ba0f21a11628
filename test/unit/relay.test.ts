import { once } from 'node:events'
import { createServer, get } from 'node:http'
import { createServer as createSocketServer } from 'node:net'
import { text } from 'node:stream/consumers'
import t from 'tap'
import { HOP_BY_HOP, headersWithout, relay } from '../../src/relay/relay.ts'

const REPLIES = [
  ['200 OK\r\nTrailer: a\r\nContent-Length: 2\r\n\r\nok', 200, 'ok'],
  ['101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n', 502, 'failed'],
  ['101 Switching\r\n\r\n', 502, 'failed'],
] as const

for (const [reply, status, body] of REPLIES) {
  t.test(`an odd reply leaves the framing whole: ${JSON.stringify(reply)}`, async (t) => {
    const listen = async (server) => {
      await once(server.listen(0, '127.0.0.1'), 'listening')
      t.teardown(() => server.close())
      return { host: '127.0.0.1', port: server.address().port, agent: false }
    }
    const target = await listen(
      createSocketServer((socket) => socket.on('error', () => {}).once('data', () => socket.end(`HTTP/1.1 ${reply}`))),
    )
    const replyHeaders = (answer) => headersWithout(answer, HOP_BY_HOP)
    const proxy = createServer((incoming, response) =>
      relay(incoming, response, { target, replyHeaders, fail: () => response.writeHead(502).end('failed') }),
    )
    const [answer] = await once(get(await listen(proxy)), 'response')
    t.same([answer.statusCode, await text(answer)], [status, body])
  })
}
