import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { createServer, get } from 'node:http'
import { type AddressInfo, connect } from 'node:net'
import { text } from 'node:stream/consumers'
import { promisify } from 'node:util'
import t from 'tap'
import { WebSocket, WebSocketServer } from 'ws'
import { EditorGate } from '../../src/client/workspaces/editor-gate.ts'
import { serveEditor } from '../../src/client/workspaces/editor-proxy.ts'
import { KNOWS_PEERS } from '../../src/client/workspaces/local-peer.ts'

async function editorBehindProxy(t: any) {
  const seen: { url?: string; cookie?: string }[] = []
  const editor = createServer(async (request, response) => {
    seen.push({ url: request.url, cookie: request.headers.cookie })
    response.end(`editor ${await text(request)}`)
  }).listen(0, '127.0.0.1')
  new WebSocketServer({ server: editor }).on('connection', (socket) =>
    socket.on('message', (data) => socket.send(data)),
  )
  await once(editor, 'listening')
  const { port } = editor.address() as AddressInfo
  const proxy = await serveEditor({ connect: async () => connect(port, '127.0.0.1'), path: '/?folder="<x>' })
  t.teardown(() => [proxy.close(), editor.close().closeAllConnections()])
  const entry = await fetch(proxy.link)
  const setCookie = entry.headers.get('set-cookie') as string
  const { origin } = new URL(proxy.link)
  return { editor, seen, proxy, origin, setCookie, page: await entry.text(), cookie: setCookie.split(';')[0] as string }
}

async function statusOf(url: string, headers: Record<string, string>) {
  const [response] = await once(get(url, { headers, agent: false }), 'response')
  return response.resume().statusCode
}

t.test('the browser that follows the link gets in', async (t) => {
  const { origin, cookie, setCookie, page, seen, editor } = await editorBehindProxy(t)
  t.match(setCookie, /HttpOnly; SameSite=Strict/)
  t.match(page, `url=${origin}/?folder=&#34;&#60;x&#62;"`)
  const headers = { cookie: `theme=dark; ${cookie}; leasehold-1=other`, origin, 'sec-fetch-site': 'same-origin' }
  t.equal(await (await fetch(`${origin}/save`, { method: 'POST', body: 'text', headers })).text(), 'editor text')
  t.same(seen, [{ url: '/save', cookie: 'theme=dark' }], 'and the workspace learns none of our secrets')
  const socket = new WebSocket(origin, { headers })
  await once(socket, 'open')
  socket.send('keys')
  t.equal(String((await once(socket, 'message'))[0]), 'keys')
  socket.terminate()
  editor.close().closeAllConnections()
  t.equal(await statusOf(origin, { cookie }), 502)
})

t.test('nothing else does', async (t) => {
  const { origin, cookie, seen, proxy } = await editorBehindProxy(t)
  const refused: Record<string, Record<string, string>> = {
    'no cookie': {},
    'a wrong cookie': { cookie: `${cookie}x` },
    "the link's secret as the cookie": { cookie: cookie.replace(/=.*/, `=${proxy.link.split('/').at(-1)}`) },
    'a page under a name that leads here': { cookie, host: `example.com:${new URL(origin).port}` },
    'a page elsewhere': { cookie, origin: 'https://example.com' },
    'a page on another port': { cookie, origin: 'http://127.0.0.1:3000' },
    'an image or frame of such a page': { cookie, 'sec-fetch-site': 'same-site' },
  }
  for (const [who, headers] of Object.entries(refused)) {
    t.equal(await statusOf(origin, headers), 403, who)
    await t.rejects(once(new WebSocket(origin, { headers }), 'open'), /403/, `${who}, by WebSocket`)
  }
  t.equal(await statusOf(`${proxy.link}x`, {}), 403)
  t.same(seen, [])
})

t.test('the link signs in one browser', async (t) => {
  const { proxy, cookie } = await editorBehindProxy(t)
  const again = await fetch(proxy.link)
  t.same([again.status, again.headers.get('set-cookie')], [403, null])
  t.match(await again.text(), /has been used/)
  t.equal(await statusOf(proxy.link, { cookie }), 200, 'which may follow it again')
  const fresh = await serveEditor({ connect: () => Promise.reject(), path: '/' })
  t.teardown(() => fresh.close())
  await fetch(fresh.link, { method: 'HEAD' })
  const statuses = await Promise.all([1, 2, 3].map(() => statusOf(fresh.link, {})))
  t.same(statuses.sort(), [200, 403, 403], 'of several at once')
})

const skip = !(KNOWS_PEERS && process.getuid?.() === 0) && 'needs Linux, and root to act as another user'

t.test('nor does another user of this machine, even with the link and the cookie', { skip }, async (t) => {
  const { origin, cookie, proxy } = await editorBehindProxy(t)
  const statusAs = async (uid: number, url: string) => {
    const script = `process.setuid(${uid}); fetch('${url}', { headers: { cookie: '${cookie}' } }).then((r) => process.stdout.write('' + r.status))`
    return (await promisify(execFile)(process.execPath, ['-e', script], { env: {} })).stdout
  }
  t.same(
    [await statusAs(65_534, proxy.link), await statusAs(65_534, origin), await statusAs(0, origin)],
    ['403', '403', '200'],
  )
})

t.test('under WSL, a peer that Linux does not know is admitted, and another user is not', { skip }, async (t) => {
  const server = createServer(async (request, response) => response.end((await gate.judge(request)).is))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => server.close().closeAllConnections())
  const { port } = server.address() as AddressInfo
  const gate = new EditorGate(port, false)
  const script = `process.setuid(65534); fetch('${gate.link}').then((r) => r.text()).then(console.log)`
  t.equal((await promisify(execFile)(process.execPath, ['-e', script], { env: {} })).stdout, 'refused\n')
  const unknown = ({ link }: EditorGate): any => {
    const { host, pathname } = new URL(link)
    return { method: 'GET', url: pathname, headers: { host }, socket: {} }
  }
  const strict = new EditorGate(port, true)
  t.same([(await gate.judge(unknown(gate))).is, (await strict.judge(unknown(strict))).is], ['ticket', 'refused'])
})

t.test('with no check of the user, the cookie belongs to a host that no other port can name', async (t) => {
  const server = createServer(async (request, response) => response.end(JSON.stringify(await gate.judge(request))))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => server.close().closeAllConnections())
  const { port } = server.address() as AddressInfo
  const ask = async (address: string, headers = {}) => {
    const { host, pathname: path } = new URL(address)
    const options = { host: '127.0.0.1', port, path, headers: { host, 'user-agent': 'Firefox/140', ...headers } }
    return JSON.parse(await text((await once(get(options), 'response'))[0]))
  }
  let gate = new EditorGate(port, false)
  const stub = (await ask(gate.link)).setCookie
  t.match(stub, `; Path=${new URL(gate.link).pathname};`, "127.0.0.1 gets one only for the link's own path")
  t.match(gate.origin, /^http:\/\/[0-9a-f]{32}\.localhost:\d+$/)
  const cookie = (await ask(gate.origin)).setCookie.split(';')[0]
  t.same([(await ask(gate.origin, { cookie })).is, (await ask(gate.origin)).is], ['admitted', 'refused'])
  for (const verdict of [await ask(`http://127.0.0.1:${port}`, { cookie }), await ask(gate.link)]) {
    t.match(verdict, { is: 'refused', why: /^(?!.*localhost)/ }, 'and no refusal gives the host away')
  }
  t.equal((await ask(gate.link, { cookie: stub.split(';')[0] })).is, 'ticket', 'the same browser may come again')
  gate = new EditorGate(port, false)
  await ask(gate.link, { 'user-agent': 'Version/18.0 Safari/605.1.15' })
  t.equal(gate.origin, `http://127.0.0.1:${port}`, 'Safari could not find such a host')
})
