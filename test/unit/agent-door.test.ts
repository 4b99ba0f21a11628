import { generateKeyPairSync } from 'node:crypto'
import { once } from 'node:events'
import { createServer, request, type Server } from 'node:http'
import { type AddressInfo, connect } from 'node:net'
import { networkInterfaces } from 'node:os'
import { text } from 'node:stream/consumers'
import { SignJWT, UnsecuredJWT } from 'jose'
import t from 'tap'
import { WebSocket, WebSocketServer } from 'ws'
import { audienceOf } from '../../hooks/workspace/layout.ts'
import { createDoor } from '../../src/agent/door.ts'
import { DOOR_HEADER, PASS_HEADER, passChecker, publicKeyOf, signPass } from '../../src/agent/pass.ts'
import { freePort } from '../support/programs.ts'

const [key, nextKey, strangersKey] = [1, 2, 3].map(() => generateKeyPairSync('ed25519').privateKey) as any[]
const publicKeys = [key, nextKey].map(publicKeyOf)
const audience = audienceOf('workspace', 'pod')
const NOW = new Date('2027-03-01T09:00:00Z')
const after = (seconds: number) => new Date(NOW.getTime() + seconds * 1000)

t.test('a pass opens one port of one pod, for a minute', async (t) => {
  const portFor = passChecker({ audience, publicKeys, ports: [3000, 8080] })
  const good = await signPass(key, { audience }, 3000, NOW)
  t.equal(await portFor(good, NOW), 3000)
  t.equal(await portFor(good, after(89)), 3000, 'clocks may differ')
  t.equal(await portFor(good, after(90)), undefined, 'it expires although it was remembered')
  t.equal(await portFor(await signPass(nextKey, { audience }, 8080, NOW), NOW), 8080, 'any listed key will do')
  const claims = { port: 3000, aud: audience, iat: NOW.getTime() / 1000, exp: after(60).getTime() / 1000 }
  const signed = (payload: object, alg = 'EdDSA', by = key) =>
    new SignJWT({ ...claims, ...payload }).setProtectedHeader({ alg, kid: publicKeys[0] }).sign(by)
  t.equal(await portFor(await signed({}), NOW), 3000)
  const refused = {
    none: undefined,
    garbage: 'a.b.c',
    "another workspace's": signPass(key, { audience: audienceOf('other', 'pod') }, 3000, NOW),
    "an earlier pod's": signPass(key, { audience: audienceOf('workspace', 'old') }, 3000, NOW),
    'for a port that is not public': signPass(key, { audience }, 5432, NOW),
    'from the future': signPass(key, { audience }, 3000, after(3600)),
    'by an unlisted key': signPass(strangersKey, { audience }, 3000, NOW),
    'by an unlisted key under a listed name': signed({}, 'EdDSA', strangersKey),
    'signed with the public key as a secret': signed({}, 'HS256', Buffer.from(publicKeys[0] ?? '', 'base64url')),
    unsigned: new UnsecuredJWT(claims).encode(),
    endless: signed({ exp: undefined }),
    'long-lived': signed({ iat: claims.iat - 3600, exp: claims.exp + 3600 }),
  }
  for (const [name, pass] of Object.entries(refused)) t.equal(await portFor(await pass, NOW), undefined, name)
})

async function listening(t: any, server: Server, host = '127.0.0.1'): Promise<number> {
  await once(server.listen(0, host), 'listening')
  t.teardown(() => server.close().closeAllConnections())
  return (server.address() as AddressInfo).port
}

async function setUp(t: any, host?: string) {
  const seen: any[] = []
  const app = createServer(async (incoming, response) => {
    seen.push(incoming.headers)
    if (incoming.url === '/events') return response.flushHeaders()
    response.setHeader('Set-Cookie', ['a=1', 'b=2']).setHeader(DOOR_HEADER, 'refused')
    response.end(`${incoming.method} ${incoming.url} ${await text(incoming)}`)
  })
  new WebSocketServer({ server: app, path: '/socket' }).on('connection', (socket, incoming) => {
    seen.push(incoming.headers)
    socket.on('message', (data) => socket.send(data)).send('hello')
  })
  const [appPort, deadPort] = [await listening(t, app, host), await freePort()]
  const endpoints = [{ name: 'dead', port: deadPort, path: '/' }]
  const config = { workspaceUid: 'workspace', publicKeys, editor: { port: appPort, path: '/' }, endpoints }
  const port = await listening(t, createDoor(config, 'pod'))
  const passTo = async (target: number) => ({ [PASS_HEADER]: await signPass(key, { audience }, target) })
  const open = async (path: string, headers: object, body?: string) => {
    const outgoing = request({ host: '127.0.0.1', port, path, method: body ? 'POST' : 'GET', headers: { ...headers } })
    if (body) outgoing.write(body)
    return (await once(outgoing.end(), 'response'))[0]
  }
  const ask = async (...given: Parameters<typeof open>) => {
    const reply = await open(...given)
    return { code: reply.statusCode, headers: reply.headers, body: await text(reply) }
  }
  return { seen, port, open, ask, pass: await passTo(appPort), deadPass: await passTo(deadPort) }
}

t.test('requests go through without their pass', async (t) => {
  const { seen, open, ask, pass, deadPass } = await setUp(t)
  t.has(await ask('/', {}), { code: 401, headers: { [DOOR_HEADER]: 'refused' } })
  t.same(seen, [])
  const reply = await ask('/a?b=%2F', { ...pass, Host: 'app.example.com', Authorization: 'Bearer own' }, 'text')
  t.has(reply, { code: 200, body: 'POST /a?b=%2F text', headers: { 'set-cookie': ['a=1', 'b=2'] } })
  t.equal(reply.headers[DOOR_HEADER], undefined, 'a program cannot speak as the door')
  t.has(seen[0], { host: 'app.example.com', authorization: 'Bearer own' })
  t.notMatch(JSON.stringify(seen), pass[PASS_HEADER])
  t.has(await ask('/', {}), { code: 401 }, 'a kept connection is checked again')
  t.equal((await open('/events', pass)).destroy().statusCode, 200, 'a stream opens before its first event')
  t.has(await ask('/', deadPass), { code: 502, headers: { [DOOR_HEADER]: 'unreachable' } })
})

t.test('WebSockets go through without their pass', async (t) => {
  const { seen, port, pass, deadPass } = await setUp(t)
  const open = (headers: object, path = '/socket') => new WebSocket(`ws://127.0.0.1:${port}${path}`, { headers })
  await t.rejects(once(open({}), 'open'), /401/)
  await t.rejects(once(open(deadPass), 'open'), /502/)
  await t.rejects(once(open(pass, '/elsewhere'), 'open'), /400/)
  const socket = open(pass)
  t.equal(String((await once(socket, 'message'))[0]), 'hello')
  const large = Buffer.alloc(3_000_000, 'x')
  socket.send(large)
  t.ok(large.equals((await once(socket, 'message'))[0]))
  t.same([seen.length, seen[0][PASS_HEADER]], [1, undefined])
  socket.close()
  await once(socket, 'close')

  const raw = connect(port, '127.0.0.1')
  const upgrade = `GET /elsewhere HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n`
  raw.write(`${upgrade}${PASS_HEADER}: ${pass[PASS_HEADER]}\r\n\r\nGET / HTTP/1.1\r\nHost: a\r\n\r\n`)
  t.same((await text(raw)).match(/HTTP\/1.1 \d+/g), ['HTTP/1.1 400'], 'an upgrade that fails leaves no tunnel')
  t.equal(seen.length, 1)
})

const hasIPv6 = Object.values(networkInterfaces()).some((all) => all?.some(({ address }) => address === '::1'))

t.test('a program that listens on ::1 alone is found', { skip: !hasIPv6 && 'NOT RUN: it needs ::1' }, async (t) => {
  const { ask, pass } = await setUp(t, '::1')
  t.has(await ask('/', pass), { code: 200 })
})
