import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import type { IncomingMessage } from 'node:http'
import { createServer, type Server, type Socket } from 'node:net'

/** These take any name below `localhost` for this machine. Safari would ask DNS. */
const KNOWS_LOCALHOST = /(?:Chrome|Firefox)\//
const NO_IPV6 = ['EADDRNOTAVAIL', 'EAFNOSUPPORT']

/** Such a name leads to ::1 first, where another user must not be the one to answer. */
async function alsoOnIpv6(server: Server, port: number): Promise<boolean> {
  const twin = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => server.emit('connection', socket))
  server.once('close', () => twin.close())
  return once(twin.listen(port, '::1').unref(), 'listening').then(
    () => true,
    ({ code }) => NO_IPV6.includes(code),
  )
}

/**
 * A browser sends a host's cookies to all of its ports, so this gives the port a host that nobody can guess.
 * Undefined when this browser could not reach it safely.
 */
export async function privateOrigin({ headers, socket }: IncomingMessage): Promise<string | undefined> {
  if (!KNOWS_LOCALHOST.test(headers['user-agent'] ?? '')) return undefined
  const { server, localPort = 0 } = socket as Socket & { server: Server }
  if (!(await alsoOnIpv6(server, localPort))) return undefined
  return new URL(`http://${randomBytes(16).toString('hex')}.localhost:${localPort}`).origin
}
