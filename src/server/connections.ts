import type { Http2SecureServer, ServerHttp2Session } from 'node:http2'
import type { Socket } from 'node:net'
import { MIB } from './limits.ts'

/** The open connections of a server. Before Node 24, closing a server leaves its HTTP/2 sessions open for ever. */
export class Connections {
  readonly #server: Http2SecureServer & { closeIdleConnections?(): void }
  readonly #sessions = new Set<ServerHttp2Session>()
  readonly #sockets = new Set<Socket>()

  constructor(server: Http2SecureServer) {
    this.#server = server
    server.on('session', (session) => {
      // At the default of 64 KiB, concurrent bodies arrive in slices, and outlive the young heap while they wait.
      session.setLocalWindowSize(MIB / 2)
      this.#sessions.add(session)
      session.once('close', () => this.#sessions.delete(session))
    })
    server.on('connection', (socket: Socket) => {
      this.#sockets.add(socket)
      socket.once('close', () => this.#sockets.delete(socket))
    })
  }

  /** Asks every client to connect anew. Calls that have begun are finished first. */
  retire(): void {
    for (const session of this.#sessions) session.close()
    this.#server.closeIdleConnections?.()
  }

  /** Retires connections until `closed` settles, and cuts those that outstay the deadline. */
  async drain(closed: Promise<unknown>, deadlineMs: number): Promise<void> {
    // Repeated, for handshakes that were under way and HTTP/1.1 connections that were busy.
    const sweep = setInterval(() => this.retire(), 50)
    const deadline = setTimeout(() => {
      for (const socket of this.#sockets) socket.destroy()
    }, deadlineMs)
    this.retire()
    await closed.finally(() => {
      clearInterval(sweep)
      clearTimeout(deadline)
    })
  }
}
