import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import { type AddressInfo, connect, type Socket } from 'node:net'
import { urlToHttpOptions } from 'node:url'
import { proxyFor } from '../../client/proxy.ts'
import { splice } from '../../relay/relay.ts'

async function reach(target: URL, classEnv: NodeJS.ProcessEnv): Promise<Socket> {
  const port = Number(target.port || 443)
  const proxy = proxyFor(target, classEnv)
  if (!proxy) {
    const socket = connect(port, urlToHttpOptions(target).hostname as string)
    return once(socket, 'connect').then(() => socket)
  }
  const { auth, ...address } = urlToHttpOptions(new URL(proxy))
  const path = `${target.hostname}:${port}`
  const headers = {
    Host: path,
    ...(auth && { 'Proxy-Authorization': `Basic ${Buffer.from(auth).toString('base64')}` }),
  }
  const transport = address.protocol === 'https:' ? https : http
  const asked = transport.request({ ...address, method: 'CONNECT', path, headers, agent: false }).end()
  const [{ statusCode }, socket] = await once(asked, 'connect')
  if (statusCode === 200) return socket
  socket.destroy()
  throw new Error(`the class's proxy answered ${statusCode}`)
}

/**
 * A proxy on loopback that connects only to the listed hosts, through the class's proxy where it has one. Everything
 * that reads a source is pointed at it, so that no redirect and no parent devfile leads elsewhere.
 */
export async function startFence(listed: string[], classEnv: NodeJS.ProcessEnv) {
  const fence = { url: '', refused: undefined as string | undefined, fault: undefined as string | undefined }
  const server = http.createServer((_request, response) => response.writeHead(403).end())
  server.on('connect', async ({ url = '' }, socket: Socket) => {
    socket.on('error', () => {})
    const host = url.toLowerCase().replace(/:443$/, '')
    if (!listed.includes(host)) {
      fence.refused = host
      return void socket.end('HTTP/1.1 403 Forbidden\r\n\r\n')
    }
    try {
      splice(socket, await reach(new URL(`https://${host}`), classEnv))
      socket.write('HTTP/1.1 200 OK\r\n\r\n')
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException
      fence.fault = `Cannot reach ${host}: ${code ?? message}`
      socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n')
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  fence.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  return fence
}
