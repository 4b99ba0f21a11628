import { once } from 'node:events'
import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { Agent, request } from 'node:https'
import { connect } from 'node:net'
import { join } from 'node:path'
import type { TLSSocket } from 'node:tls'
import t from 'tap'
import { authority, type Caller, issue, replyOf, serveForTest } from '../support/hook-server.ts'
import { until } from '../support/programs.ts'
import { toyBox } from '../support/toy-hook.ts'

const [ca, otherCa] = [await authority('ca'), await authority('other')]
const [first, second] = [await issue(ca, 'first', 'serverAuth'), await issue(ca, 'second', 'serverAuth')]
const BODY = JSON.stringify({ parent: toyBox() })

/** A Secret's volume as the kubelet keeps it: links through `..data`, which is swapped. */
function secretVolume(dir: string, files: Record<string, string>) {
  let version = 0
  const update = (contents: Record<string, string>) => {
    mkdirSync(join(dir, `..${++version}`))
    for (const [name, text] of Object.entries(contents)) writeFileSync(join(dir, `..${version}`, name), text)
    symlinkSync(`..${version}`, join(dir, '..new'))
    renameSync(join(dir, '..new'), join(dir, '..data'))
    rmSync(join(dir, `..${version - 1}`), { recursive: true, force: true })
  }
  update(files)
  for (const name of Object.keys(files)) symlinkSync(join('..data', name), join(dir, name))
  return update
}

async function servedName(caller: Caller): Promise<unknown> {
  const [, socket] = await once(caller.session, 'connect')
  return (socket as TLSSocket).getPeerCertificate().subject.CN
}

t.test('a certificate is reloaded, and a broken one is never used', async (t) => {
  const dir = t.testdir()
  const update = secretVolume(dir, { ...first })
  const { call, logs } = await serveForTest(t, { tlsCert: join(dir, 'cert'), tlsKey: join(dir, 'key') })
  const broken: [Record<string, string>, RegExp][] = [
    [{ cert: second.cert, key: first.key }, /key does not belong/],
    [{ cert: `${second.cert}\n${ca.cert.slice(0, 200)}`, key: second.key }, /not a whole PEM certificate/],
    [{ cert: second.cert, key: '' }, /not a whole, unencrypted PEM key/],
    [{ cert: second.cert }, /no such file/],
  ]
  for (const [files, cause] of broken) {
    update(files)
    await until('a warning', () => logs.some((line) => cause.test(line.cause)))
    t.equal(await servedName(call({ ca: ca.cert })), 'first', String(cause))
  }
  t.match((await call().get('/metrics')).text, 'leasehold_reload_failing{files="tls"} 1')
  const underWay = call()
  const stream = underWay.begin('/toy-box/sync')
  await underWay.get('/healthz')
  update({ ...second })
  await until('a reload', () => logs.some((line) => line.msg === 'reloaded'))
  t.equal(await servedName(call({ ca: ca.cert })), 'second')
  t.equal((await replyOf(stream.end(BODY))).status, 200, 'a call that had begun is finished')
  t.match((await call().get('/metrics')).text, 'leasehold_reload_failing{files="tls"} 0')
})

t.test('a client CA admits only its own clients, until it is replaced', async (t) => {
  const dir = t.testdir()
  const update = secretVolume(dir, { ...first, ca: ca.cert })
  const files = { tlsCert: join(dir, 'cert'), tlsKey: join(dir, 'key'), clientCa: join(dir, 'ca') }
  const { server, call, logs } = await serveForTest(t, { ...files, healthPort: 0 })
  const [ours, foreign] = [await issue(ca, 'ours', 'clientAuth'), await issue(otherCa, 'foreign', 'clientAuth')]
  const admitted = async (pair?: object) => {
    const stream = call({ ca: ca.cert, ...pair }).begin('/toy-box/sync')
    const refused = once(stream, 'close').then(() => undefined)
    return (await Promise.race([replyOf(stream.end(BODY)), refused]).catch(() => undefined))?.status === 200
  }
  t.same([await admitted(ours), await admitted(), await admitted(foreign)], [true, false, false])
  t.notOk(await admitted(second), "a server's certificate is no client's")
  t.equal((await fetch(`${server.healthOrigin}/readyz`)).status, 200)
  t.match(await (await fetch(`${server.healthOrigin}/metrics`)).text(), 'leasehold_hook_calls_total{')
  t.equal((await fetch(`${server.healthOrigin}/toy-box/sync`, { method: 'POST' })).status, 404)

  const connected = call({ ca: ca.cert, ...ours })
  await connected.get('/healthz')
  const closed = once(connected.session, 'close')
  update({ ...first, ca: otherCa.cert })
  await until('a reload', () => logs.some((line) => line.msg === 'reloaded'))
  await closed
  t.same([await admitted(ours), await admitted(foreign)], [false, true])
})

t.test('bearer tokens guard all but the probes, and can be rotated', async (t) => {
  const tokenFile = join(t.testdir({ tokens: '\uFEFFold\r\n\r\n' }), 'tokens')
  const { call, logs } = await serveForTest(t, { tokenFile })
  const caller = call()
  const statuses = (...values: (string | undefined)[]) =>
    Promise.all(
      values.map(async (authorization) => (await caller.post('/toy-box/sync', BODY, { authorization })).status),
    )
  t.same(await statuses('Bearer old', 'bearer old'), [200, 200])
  t.same(await statuses(undefined, 'Bearer', 'Bearer ol', 'Bearer older', 'old', 'Basic old'), Array(6).fill(401))
  const gets = ['/healthz', '/readyz', '/metrics', '/openapi.json', '/'].map((path) => caller.get(path))
  t.match(
    await Promise.all(gets),
    [200, 200, 401, 401, 401].map((status) => ({ status })),
  )
  writeFileSync(tokenFile, '')
  await until('a warning', () => logs.some((line) => /holds no token/.test(line.cause)))
  t.same(await statuses('Bearer old', undefined), [200, 401], 'an emptied file opens nothing')
  writeFileSync(tokenFile, 'new\nnewer\n')
  await until('a reload', () => logs.some((line) => line.msg === 'reloaded'))
  t.same(await statuses('Bearer old', 'Bearer new', 'Bearer newer'), [401, 200, 200])
})

t.test('unsafe or broken settings stop it from starting', async (t) => {
  const dir = t.testdir({ ...first, empty: '' })
  const [tlsCert, tlsKey, empty] = ['cert', 'key', 'empty'].map((name) => join(dir, name))
  const taken = Number(new URL((await serveForTest(t)).server.origin).port)
  const cases: [object, RegExp][] = [
    [{ host: '0.0.0.0' }, /--client-ca or --token-file/],
    [{ host: '::' }, /--client-ca or --token-file/],
    [{ host: '' }, /--client-ca or --token-file/],
    [{ tlsCert }, /go together/],
    [{ tlsCert: join(dir, 'absent'), tlsKey }, /absent: no such file/],
    [{ tlsCert, tlsKey, clientCa: empty }, /client CA is not/],
    [{ tokenFile: empty }, /holds no token/],
    [{ tokenFile: '' }, /file name is empty/],
    [{ port: taken }, /is in use/],
    [{ healthPort: taken }, /is in use/],
  ]
  for (const [options, message] of cases)
    await t.rejects(serveForTest(t, options), { message }, JSON.stringify(options))
})

t.test('closing finishes the calls that have begun, over HTTP/2 and HTTP/1.1', async (t) => {
  const { server, call } = await serveForTest(t, { healthPort: 0, drainMs: 600_000 })
  const [idle, busy] = [call(), call()]
  const stream = busy.begin('/toy-box/sync')
  const agent = new Agent({ keepAlive: true, rejectUnauthorized: false })
  const headers = { 'content-type': 'application/json', expect: '100-continue' }
  const old = request(`${server.origin}/toy-box/sync`, { method: 'POST', agent, headers })
  await Promise.all([once(old, 'continue'), idle.get('/healthz'), busy.get('/healthz')])
  const idleClosed = once(idle.session, 'close')
  const closed = server.close()
  await idleClosed
  t.equal((await fetch(`${server.healthOrigin}/readyz`)).status, 503)
  t.equal((await fetch(`${server.healthOrigin}/healthz`)).status, 200)
  t.equal((await replyOf(stream.end(BODY))).status, 200)
  t.equal((await once(old.end(BODY), 'response'))[0].resume().statusCode, 200)
  await closed
})

t.test('closing cuts what outstays the deadline', async (t) => {
  const { server, call } = await serveForTest(t, { drainMs: 50 })
  const silent = connect(Number(new URL(server.origin).port), '127.0.0.1').on('error', () => {})
  const caller = call()
  const stream = caller.begin('/toy-box/sync').on('error', () => {})
  await caller.get('/healthz')
  await server.close()
  await t.resolves(until('the cut', () => stream.destroyed && silent.destroyed))
})

t.test('a lagging event loop sheds calls with 429 and Retry-After, but not probes', async (t) => {
  const caller = (await serveForTest(t, { maxDelayMs: 1 })).call()
  const shed: any = await until('a refusal', async () => {
    const reply = await caller.post('/toy-box/sync', { parent: toyBox({ blockMs: 100 }) })
    return reply.status !== 200 && reply
  })
  t.match(shed, { status: 429, headers: { 'retry-after': '1' } })
  t.equal((await caller.get('/readyz')).status, 200)
})

t.test('large bodies take turns, and small ones pass them', async (t) => {
  const { call } = await serveForTest(t, { maxBodyMib: 1 })
  const large = BODY.padEnd(600_000)
  const headers = { 'content-length': large.length }
  const caller = call()
  const abandoned = caller.begin('/toy-box/sync', headers).on('error', () => {})
  t.equal((await caller.post('/toy-box/sync', BODY)).status, 200)
  t.match(await call().post('/toy-box/sync', large, headers), { status: 429, headers: { 'retry-after': '1' } })
  abandoned.destroy()
  await until('a turn', async () => (await call().post('/toy-box/sync', large, headers)).status === 200)
  t.equal((await call().post('/toy-box/sync', large, headers)).status, 200, 'finished calls give their share back')
})

t.test('a large body that stalls loses its turn', async (t) => {
  const { call } = await serveForTest(t, { maxBodyMib: 1, largeCallMs: 500 })
  const large = BODY.padEnd(600_000)
  const headers = { 'content-length': large.length }
  const stalled = call()
    .begin('/toy-box/sync', headers)
    .on('error', () => {})
  stalled.resume().write('{')
  await t.resolves(until('the cut', () => stalled.closed))
  await t.resolves(until('a turn', async () => (await call().post('/toy-box/sync', large, headers)).status === 200))
})
