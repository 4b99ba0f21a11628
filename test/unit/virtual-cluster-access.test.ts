import { once } from 'node:events'
import { connect } from 'node:net'
import t from 'tap'
import { WebSocketServer } from 'ws'
import { Client } from '../../src/client/index.ts'
import { isListening, LOOPBACK, runTunnel } from '../../src/client/virtual-clusters/tunnel.ts'
import { freePort, until } from '../support/programs.ts'

t.test('the tunnel asks the host anew for each connection, and ends when it has none', async (t) => {
  const asked: string[] = []
  let isMember = true
  const host = new WebSocketServer({
    host: LOOPBACK,
    port: 0,
    verifyClient: ({ req }, answer) => {
      asked.push(req.url as string)
      answer(isMember, 403)
    },
  })
  t.teardown(() => host.close())
  host.on('connection', (socket) => {
    socket.send(Buffer.of(0, 0, 0))
    socket.on('message', (message) => socket.send(message))
  })
  await once(host, 'listening')
  const server = `http://${LOOPBACK}:${(host.address() as any).port}`
  const port = await freePort()
  const ended = runTunnel(
    new Client({ server, requestOptions: async () => ({}) }),
    { name: 'vc', namespace: 'team' },
    port,
    3000,
  )
  await until('the tunnel', () => isListening(port))
  const silent = connect(port, LOOPBACK)
  const echo = () =>
    new Promise<string>((resolve) => {
      const socket = connect(port, LOOPBACK)
      socket.on('error', () => {}).on('close', () => resolve(''))
      socket.on('data', (data) => {
        resolve(String(data))
        socket.destroy()
      })
      socket.write('hello')
    })
  t.equal(await echo(), 'hello')
  isMember = false
  t.equal(await echo(), '')
  t.same(asked, Array(2).fill('/api/v1/namespaces/team/pods/vc/portforward?ports=8443'))
  silent.destroy()
  await t.resolves(ended)
})
