import { exec } from 'node:child_process'
import { once } from 'node:events'
import { request } from 'node:https'
import { tmpdir } from 'node:os'
import { promisify } from 'node:util'
import t from 'tap'
import { parseDocuments } from '../../src/files/index.ts'
import { customize, finalize, sync } from '../../src/sdk/index.ts'
import { NOW, replyOf, serveForTest } from '../support/hook-server.ts'
import { needs } from '../support/programs.ts'
import { toyBox, toyHook } from '../support/toy-hook.ts'

const { server, logs, call } = await serveForTest(t, { maxBodyMib: 2 })
const caller = call()
const YAML = { 'content-type': 'application/yaml' }
const BOX = 'apiVersion: toys.example.com/v1\nkind: ToyBox\nmetadata: {name: box}\n'

t.test("each phase sends exactly the SDK's answer", async (t) => {
  const request = { parent: toyBox() }
  const expected = {
    sync: sync(toyHook, request, NOW).response,
    finalize: finalize(toyHook, request, NOW).response,
    customize: customize(toyHook, request.parent),
  }
  for (const [phase, response] of Object.entries(expected)) {
    t.match(await caller.post(`/toy-box/${phase}`, request), { status: 200, text: JSON.stringify(response) }, phase)
  }
})

t.test('objects pass through uncoerced and whole', async (t) => {
  const echo = '{"text":"2","none":null,"__proto__":{"a":1},"constructor":{"prototype":1},"wide":"é😀","empty":[]}'
  const body = JSON.stringify({ parent: toyBox({ echo: 'ECHO' }) }).replace('"ECHO"', echo)
  for (const sent of [body, `\uFEFF${body}`]) t.match((await caller.post('/toy-box/sync', sent)).text, `"echo":${echo}`)
  const quoted = { parent: { ...toyBox(), metadata: { name: 'box', generation: '2' } } }
  t.match((await caller.post('/toy-box/sync', quoted)).json.message, 'parent.metadata.generation must be integer')
})

t.test('a bad request is refused with its cause', async (t) => {
  const parent = toyBox()
  const cases: [unknown, object, number, RegExp][] = [
    ['{"parent":', {}, 400, /not JSON/],
    ['', {}, 400, /not JSON/],
    ['null', {}, 400, /the body must be object/],
    [parent, {}, 400, /required property 'parent'.*render route/],
    [{ parent: { ...parent, kind: 'Pod' } }, {}, 400, /parent.kind must be ToyBox/],
    [{ parent, children: [] }, {}, 400, /children must be object/],
    [{ parent, children: { 'Pod.v1': { a: {} } } }, {}, 400, /children.Pod.v1.a must have required property/],
    [{ parent }, { 'content-type': 'application/x-www-form-urlencoded' }, 415, /-H 'Content-Type: application\/json'/],
    [{ parent }, { 'content-type': undefined }, 415, /Content-Type is missing/],
    [{ parent }, YAML, 415, /Content-Type is application\/yaml/],
    [`{"parent":${'['.repeat(40_000)}${']'.repeat(40_000)}}`, {}, 400, /nested more than 30000 levels/],
    [`"${'x'.repeat(2 ** 21)}"`, {}, 413, /limit of 2 MiB/],
  ]
  for (const [body, headers, status, message] of cases) {
    t.match(await call().post('/toy-box/sync', body, headers), { status, json: { message } }, String(message))
  }
  t.match(await caller.get('/toy-box/sync'), { status: 405, headers: { allow: 'POST' } })
  t.match(await caller.post('/nothing/sync', 'a=b', { 'content-type': 'text/x' }), { status: 404 })
})

t.test('a body that is declared too large is refused before it is sent', async (t) => {
  t.equal((await replyOf(call().begin('/toy-box/sync', { 'content-length': 2 ** 30 }))).status, 413)
})

t.test('an HTTP/1.1 client that sends all before it reads still gets its 413', async (t) => {
  const options = { method: 'POST', rejectUnauthorized: false, headers: { 'content-type': 'application/json' } }
  const sending = request(`${server.origin}/toy-box/sync`, options).end(Buffer.alloc(30 * 2 ** 20))
  const [[response]] = await Promise.all([once(sending, 'response'), once(sending, 'finish')])
  t.equal(response.resume().statusCode, 413)
})

t.test('nothing that a cluster can store gets a call refused for its depth', async (t) => {
  const deep = `${'['.repeat(10_000)}${']'.repeat(10_000)}`
  const body = JSON.stringify({ parent: toyBox({ other: 'DEEP', text: '\\"['.repeat(40_000) }) })
  t.equal((await caller.post('/toy-box/sync', body.replace('"DEEP"', deep))).status, 200)
})

t.test('a hook that throws stalls its parent, and the log holds frames but no content', async (t) => {
  logs.length = 0
  const { status, json } = await caller.post('/toy-box/sync', { parent: toyBox({ fail: 'secret\n    at secret' }) })
  t.equal(status, 200)
  t.match(json.status.conditions[1], { type: 'Stalled', reason: 'HookError' })
  t.equal((await caller.post('/toy-box/sync', { parent: toyBox({ fail: 'twice' }) })).status, 500)
  await caller.post('/toy-box/sync?secret', '{"secret')
  t.match(logs, [
    { msg: 'hook failed', hook: 'toy-box', phase: 'sync', error: { type: 'TypeError', frames: [/toy-hook\.ts/] } },
    { msg: 'request failed', route: '/toy-box/sync' },
    { msg: 'request refused', code: 400 },
  ])
  t.notMatch(JSON.stringify(logs), /secret/)
})

t.test('render takes JSON or YAML, and gives a List or YAML', async (t) => {
  const fromJson = await caller.post('/toy-box/render', toyBox())
  t.match(fromJson.json, { kind: 'List', items: [{ kind: 'LimitRange', cpu: '1' }] })
  t.equal((await caller.post('/toy-box/render', BOX, YAML)).text, fromJson.text)
  const { text } = await caller.post('/toy-box/render', BOX, { ...YAML, accept: 'application/yaml' })
  t.same(parseDocuments(text, 'answer.yaml')[0]?.value, fromJson.json.items[0])
  const size = 'apiVersion: toys.example.com/v1\nkind: Size\nmetadata: {name: big}\nspec: {cpu: "8"}\n'
  const sized = await caller.post('/toy-box/render', `${BOX}spec: {size: big}\n---\n${size}`, YAML)
  t.match(sized.json.items, [{ cpu: '8' }], 'other documents are related objects')
})

t.test('render says what is wrong, and where', async (t) => {
  const cases: [string, number, object][] = [
    [`${BOX}spec:\n  size: big\n`, 422, { reason: 'SizeNotFound', line: 5, message: /Size "big" does not exist/ }],
    [`${BOX}spec:\n  sise: big\n`, 422, { reason: 'UnknownField', line: 5 }],
    [`${BOX}spec: [\n`, 400, { message: /invalid YAML/ }],
    ['apiVersion: v1\nkind: Pod\n', 400, { message: /holds no ToyBox/ }],
    [`${BOX}---\n`.repeat(21), 413, { message: /more than 20 documents/ }],
    ['', 400, { message: /holds no ToyBox/ }],
    [`#${'x'.repeat(2 ** 20)}`, 413, { message: /limit of 1 MiB/ }],
  ]
  for (const [body, status, json] of cases) t.match(await call().post('/toy-box/render', body, YAML), { status, json })
})

t.test('metrics count outcomes and latency by hook', async (t) => {
  const caller = (await serveForTest(t)).call()
  for (const spec of [{}, {}, { fail: 'stall' }]) await caller.post('/toy-box/sync', { parent: toyBox(spec) })
  await caller.get('/some/path')
  const { text } = await caller.get('/metrics')
  t.match(text, 'leasehold_hook_calls_total{hook="toy-box",phase="sync",outcome="ready"} 2\n')
  t.match(text, 'leasehold_hook_calls_total{hook="toy-box",phase="sync",outcome="stalled"} 1\n')
  t.match(text, 'leasehold_hook_duration_seconds_count{hook="toy-box",phase="sync"} 3\n')
  t.match(text, 'leasehold_http_refusals_total{route="unknown",code="404"} 1\n')
})

t.test('the OpenAPI document describes routes that exist, with examples that work', async (t) => {
  const { json, text } = await caller.get('/openapi.json')
  for (const [path, { post }] of Object.entries<any>(json.paths)) {
    const reply = post ? caller.post(path, post.requestBody.content['application/json'].example) : caller.get(path)
    t.equal((await reply).status, 200, path)
  }
  t.hasProps(
    json.paths,
    ['sync', 'finalize', 'customize', 'render'].map((phase) => `/toy-box/${phase}`),
  )
  const references = new Set(text.match(/(?<=#\/components\/schemas\/)\w+/g))
  t.same([...references].sort(), Object.keys(json.components.schemas).sort())
  t.strictSame(json.components.schemas.ToyBox.properties.spec.required, [], 'a field with a default may be left out')
})

t.test('every line of GET / works in a shell', needs('curl'), async (t) => {
  const lines = (await caller.get('/')).text.split('\n').filter((line) => line.startsWith('curl'))
  t.equal(lines.length, 6)
  const run = (line: string) => promisify(exec)(`${line} --fail --noproxy '*'`, { cwd: tmpdir() })
  for (const line of lines) await t.resolves(run(line), line.slice(0, 60))
  t.equal(JSON.parse((await run(`${lines[0]} --http1.1`)).stdout).items[0].echo, "it's $HOME")
  t.match(lines[0], server.origin)
  t.match((await caller.get('/', { ':authority': 'a;b$(c)' })).text, "'https://a;b$(c)/healthz'", 'a host stays text')
})
