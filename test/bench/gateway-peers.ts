import { once } from 'node:events'
import { Agent, createServer, request } from 'node:http'
import { WebSocketServer } from 'ws'
import { DOOR_PORT } from '../../hooks/workspace/index.ts'

// gateway-peers.ts upstream ADDRESS | bare ADDRESS PORT. The upstream stands where a door would, and does next to
// nothing, so that the proxy is what is measured.

const [role, host, port] = process.argv.slice(2)
const bodies = { '/small': Buffer.alloc(1024, 'x'), '/large': Buffer.alloc(2 ** 20, 'x') }

if (role === 'upstream') {
  const server = createServer({ keepAliveTimeout: 120_000 }, ({ url }, response) => response.end(bodies[url]))
  new WebSocketServer({ server }).on('connection', (socket) => socket.on('message', (data) => socket.send(data)))
  await once(server.listen(DOOR_PORT, host), 'listening')
} else {
  const agent = new Agent({ keepAlive: true })
  const server = createServer((incoming, response) => {
    const { method, url: path, headers } = incoming
    const outgoing = request({ host, port: DOOR_PORT, agent, method, path, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    )
    incoming.pipe(outgoing).on('error', () => response.destroy())
  })
  await once(server.listen(Number(port), '127.0.0.1'), 'listening')
}
console.log('listening')
