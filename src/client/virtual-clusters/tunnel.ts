import { once } from 'node:events'
import { connect, createServer, type Socket } from 'node:net'
import { pipeline } from 'node:stream/promises'
import { API_PORT } from '../../../hooks/virtual-cluster/layout.ts'
import type { Client, Ref } from '../client.ts'
import { portForward } from '../pod-streams.ts'
import { KNOWS_PEERS, peerUser } from '../workspaces/local-peer.ts'

export const LOOPBACK = '127.0.0.1'
const IDLE_MS = 600_000

async function carry(client: Client, pod: Ref, socket: Socket): Promise<void> {
  await once(socket, 'readable')
  // `isListening` says nothing, and so costs the cluster nothing.
  if (socket.readableLength === 0) return
  if (KNOWS_PEERS && (await peerUser(socket)) !== process.getuid?.()) return
  await pipeline(socket, await portForward(client, pod, API_PORT), socket)
}

/** Carries each connection through the host's API server, which judges it anew. Returns once it has long had none. */
export async function runTunnel(client: Client, pod: Ref, port: number, idleMs = IDLE_MS): Promise<void> {
  let open = 0
  const server = createServer((socket) => {
    open++
    socket.on('error', () => {})
    carry(client, pod, socket)
      .catch(() => {})
      .finally(() => {
        socket.destroy()
        open--
        idle.refresh()
      })
  })
  await once(server.listen(port, LOOPBACK), 'listening')
  const idle = setTimeout(() => open === 0 && server.close(), idleMs)
  await once(server, 'close')
}

export function isListening(port: number): Promise<boolean> {
  const socket = connect(port, LOOPBACK)
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy())
}
