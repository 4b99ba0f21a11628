import { once } from 'node:events'
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { Pod } from 'leasehold/sdk'
import t from 'tap'
import { WebSocketServer } from 'ws'
import { personalTenantName, Tenant } from '../../hooks/tenant/index.ts'
import { Tier } from '../../hooks/tier/index.ts'
import { DOOR_PORT, doorOf, Workspace } from '../../hooks/workspace/index.ts'
import { createDoor } from '../../src/agent/door.ts'
import { readProfile } from '../../src/client/workspaces/profile.ts'
import { Lease } from '../../src/gateway/session-store.ts'
import { RECHECK_MS, REFRESH_MS, STALE_TOKENS_MS, STALE_VERDICT_MS } from '../../src/gateway/timing.ts'
import { selfSigned } from '../../src/server/certificates.ts'
import { needsCluster, startCluster } from '../support/cluster.ts'
import { fieldsOn, gatewayAccount, HOME, Person, startProvider, startReplica } from '../support/gateway.ts'
import { giveAddress, loopbackAddress } from '../support/gateway-pods.ts'
import { repository } from '../support/git-repositories.ts'
import { daemon, freePort, ROOT, until } from '../support/programs.ts'
import { API_VERSION, classOf, tools, workspaceOf } from '../support/workspaces.ts'

const MANY_GROUPS = Array.from({ length: 400 }, (_, index) => `a-group-with-a-rather-long-name-${index}`)
const PEOPLE = {
  'dev@example.com': ['developers', 'payments', ...MANY_GROUPS],
  'peer@example.com': ['payments'],
  'guest@example.com': [],
  'viewer@example.com': [],
  'other@example.com': ['developers'],
}
const member = (name: string, role: string) => ({ kind: name.includes('@') ? 'User' : 'Group', name, role })
const MEMBERS = [
  member('oidc:payments', 'developer'),
  member('viewer@example.com', 'viewer'),
  member('guest@example.com', 'developer'),
]

t.test('the gateway', needsCluster(), async (t) => {
  const provider = await startProvider(PEOPLE)
  t.teardown(provider.stop)
  const cluster = await startCluster({ apiServerFlags: [provider.apiServerFlag] })
  t.teardown(cluster.stop)
  const { client } = cluster

  const [gitFolder, proxyPort, appPort] = [provider.path('git'), await freePort(), await freePort()]
  mkdirSync(gitFolder)
  const { cert, key } = await selfSigned(['git.example.com'])
  for (const [name, content] of Object.entries({
    'git.crt': cert,
    'git.key': key,
    'default.pem': cert,
    token: 'the-token',
  })) {
    writeFileSync(join(gitFolder, name), content)
  }
  const gitHost = [
    '--import=tsx',
    join(ROOT, 'test/support/private-git.ts'),
    gitFolder,
    'git.example.com',
    '127.0.0.1',
    `${proxyPort}`,
  ]
  const gitServer = daemon(process.execPath, gitHost, provider.path('git.log'))
  t.teardown(() => gitServer.stop())

  const app = createServer(async (request, response) => {
    const planted = ['__Host-leasehold=mine; Path=/; Secure', 'app=1; Domain=dev.example.com']
    if (request.url === '/cookies') response.setHeader('Set-Cookie', planted).setHeader('Clear-Site-Data', '"cookies"')
    response.end(JSON.stringify({ url: request.url, headers: request.headers, body: await text(request) }))
  }).listen(appPort, '127.0.0.1')
  new WebSocketServer({ server: app }).on('connection', (socket) => socket.on('message', (data) => socket.send(data)))
  t.teardown(() => app.close().closeAllConnections())

  await cluster.apply(
    classOf('default', {
      gateway: { publicKeys: [provider.publicKey] },
      proxy: { https: `http://127.0.0.1:${proxyPort}` },
      trust: { image: 'example.com/authorities:1', path: '/certificates' },
    }),
    {
      apiVersion: API_VERSION,
      kind: 'Tier',
      metadata: { name: 'people' },
      spec: { personal: { groups: ['oidc:developers'] } },
    },
    { apiVersion: API_VERSION, kind: 'Tenant', metadata: { name: 'payments' }, spec: { members: MEMBERS } },
  )
  await Promise.all([cluster.reaches(Tier, { name: 'people' }), cluster.reaches(Tenant, { name: 'payments' })])
  const kubeconfig = await gatewayAccount(cluster)
  const options = { movableClock: true, flags: ['--git-hosts', 'git.example.com', '--trust-dir', gitFolder] }
  const [first, second] = [
    await startReplica(provider, kubeconfig, options),
    await startReplica(provider, kubeconfig, options),
  ]
  t.teardown(() => Promise.all([first.stop(), second.stop()]))

  let ahead = 0
  const pass = (milliseconds: number) => {
    ahead += milliseconds
    provider.write('clock', String(ahead))
  }
  const personOf = (name: string) => new Person(`${name}@example.com`, provider, first.port)
  const [dev, peer, guest, viewer, other] = ['dev', 'peer', 'guest', 'viewer', 'other'].map(personOf)
  const sessions = () => client.list(Lease, { namespace: 'leasehold-sessions' })
  const closes = (socket) => until('the WebSocket to close', () => socket.readyState === socket.CLOSED)
  const echoes = async (socket) => {
    socket.send('ping')
    return String((await once(socket, 'message'))[0]) === 'ping'
  }

  /** A running workspace of dev's, behind its real door. Returns its endpoint's origin. */
  async function run(name: string, spec: object = {}) {
    const devfile = {
      schemaVersion: '2.3.0',
      components: [tools({ endpoints: [{ name: 'web', targetPort: appPort }] })],
    }
    const ref = { name, namespace: 'payments' }
    await client.create(Workspace, workspaceOf(name, { owner: dev.email, devfile, ...spec }))
    const pod = await giveAddress(client, ref, loopbackAddress())
    await cluster.markReady(ref)
    const workspace = await cluster.reaches(Workspace, ref, 'Running')
    const found = doorOf(workspace, pod)
    const door = createDoor({ ...found, workspaceUid: workspace.metadata.uid }, pod.metadata.uid).listen(
      DOOR_PORT,
      found.host,
    )
    t.teardown(() => door.close().closeAllConnections())
    return until(`${name} to open`, async () => {
      const { url, status } = await dev.visit(`/workspaces/payments/${name}/open?port=${appPort}`)
      return status === 200 && !url.startsWith(HOME) && new URL(url).origin
    })
  }

  const own = personalTenantName(dev.email)
  await t.test('a first sign-in makes a tenant, and comes back to the page that was asked for', async (t) => {
    t.match(await dev.ask('/'), { status: 401 })
    await until('the API server to know the provider', async () => (await viewer.visit('/')).status === 200)
    t.match(await dev.visit('/trash?x=1'), { status: 200, url: `${HOME}/trash?x=1` })
    t.match(await cluster.reaches(Tenant, { name: own }), { spec: { tier: 'people', members: [{ name: dev.email }] } })
    t.notOk(await client.find(Tenant, { name: personalTenantName(viewer.email) }), 'but only where a Tier offers one')
    t.ok(dev.cookieFor(HOME).length < 600, 'the cookie is small, with 400 groups')
    t.notMatch(JSON.stringify(await sessions()), /example\.com|a-group/, 'what is stored names nobody')
    t.match(await dev.ask('/auth/callback?code=1&state=another'), { status: 401 })
  })

  await t.test('settings are the profile', async (t) => {
    await until('the namespace to be offered', async () => (await dev.ask(`/settings?namespace=${own}`)).status === 200)
    const save = (form: object, namespace = own) => dev.visit('/settings', { form: { namespace, ...form } })
    t.match(await save({ name: ' <b>Dev</b> ', email: 'dev@example.com', dotfiles: '' }), {
      body: 'value="&#60;b&#62;Dev',
    })
    t.match(await save({ email: 'no address' }), { status: 400, body: 'expected an address' })
    t.match(await save({ sshKey: 'not-a-key-at-all' }), { status: 400, body: 'not a private key' })
    const token = { host: 'git.example.com', user: 'dev', token: 'the-token' }
    t.match(await save(token, 'payments'), { status: 400, body: 'others could read it' })
    t.same((await readProfile(client, 'payments')).values, {})
    const saved = await save(token)
    t.match(saved.body, 'A token for https://git.example.com is stored')
    t.notMatch(saved.body, 'the-token')
    t.same((await readProfile(client, own)).values, {
      name: '<b>Dev</b>',
      email: 'dev@example.com',
      credentials: 'https://dev:the-token@git.example.com\n',
    })
    t.match(await other.visit(`/settings?namespace=${own}`), { status: 403 })
  })

  await t.test("a link reads a repository with the user's token and the class's proxy and CA, then asks", async (t) => {
    const commands = [{ id: 'go', exec: { component: 'tools', commandLine: 'echo "<script>"' } }]
    const devfile = { schemaVersion: '2.3.0', components: [tools()], commands, events: { postStart: ['go'] } }
    repository(join(gitFolder, 'team/app.git'), { 'devfile.yaml': JSON.stringify(devfile) })
    const link = `/new?url=https://git.example.com/team/app.git&namespace=${own}`
    const { status, body } = await dev.visit(link)
    t.match({ status, body }, { status: 200, body: 'echo &#34;&#60;script&#62;&#34;' })
    t.same(await client.list(Workspace), [], 'nothing is made before the confirmation')
    t.match(await dev.visit('/new', { form: { ...fieldsOn(body), name: 'No Name' } }), {
      status: 400,
      body: 'such as no-name',
    })
    t.match(await dev.visit('/new', { form: fieldsOn(body) }), { status: 200, body: 'Starting app' })
    t.match((await client.get(Workspace, { name: 'app', namespace: own })).spec, { owner: dev.email, devfile })
    t.ok(
      cluster.writes().some(({ user, uri }) => user === dev.email && uri.includes(`${own}/workspaces`)),
      'as that user',
    )
    t.match(await dev.visit('/new', { form: fieldsOn(body) }), { status: 409 }, 'and nothing is replaced')
    t.match((await dev.visit(link)).body, /open app<.*value="app-2"/s)
    await until('their tenant', async () => (await other.visit('/new')).status === 200)
    t.match(await other.visit('/new?url=https://git.example.com/team/app.git'), {
      status: 422,
      body: 'wants credentials',
    })
    t.match(await other.visit('/new', { form: { ...fieldsOn(body), name: 'theirs' } }), { status: 403 })
  })

  await t.test('stop, wake, delete and restore', async (t) => {
    const [ref, path] = [{ name: 'app', namespace: own }, `/workspaces/${own}/app`]
    const listed = (pattern: RegExp, page = '/') =>
      until(`${pattern}`, async () => pattern.test((await dev.ask(page)).body))
    await until('its pod', () => client.find(Pod, ref))
    t.match(await dev.ask(`${path}/stop`, { form: { uid: 'another' } }), { status: 409 })
    await dev.ask(`${path}/stop`, { form: {} })
    await listed(/>Stopped</)
    const before = await client.get(Workspace, ref)
    t.match(await dev.visit(`${path}/open`), { body: `data-wake="${path}/wake"` })
    t.same((await client.get(Workspace, ref)).metadata.annotations, before.metadata.annotations, 'a GET wakes nothing')
    await dev.ask(`${path}/wake`, { method: 'POST' })
    await cluster.markReady(ref)
    t.ok(
      await until('the end of the start', async () =>
        (await dev.ask(`${path}/progress`)).body.includes('{"ready":true}'),
      ),
    )
    await dev.ask(`${path}/delete`, { form: {} })
    await cluster.gone(Workspace, ref)
    await listed(/No workspaces yet/)
    await listed(/Restore app/, '/trash')
    t.match(await other.ask(`${path}/restore`, { form: {} }), { status: 403 })
    await cluster.garbageCollectorKnows(Workspace, workspaceOf('probe', { started: false }))
    t.match(await dev.ask(`${path}/restore`, { form: {} }), { status: 303 })
    t.ok(await listed(/<h3>app</))
    t.notMatch((await dev.ask('/trash')).body, 'Restore app')
  })

  const sharedWith = [viewer, guest, other].map(({ email }) => ({ kind: 'User', name: email }))
  const [api, web] = [await run('api', { sharedWith }), await run('web')]

  await t.test('a workspace gets requests and WebSockets, and nothing of the gateway', async (t) => {
    const cookie = `theirs=1; ${dev.cookieFor(api)}; more=2`
    const seen = JSON.parse(
      (await dev.ask(`${api}/a?b`, { form: { c: 'd' }, headers: { cookie, 'leasehold-pass': 'forged' } })).body,
    )
    t.match(seen, { url: '/a?b', body: 'c=d', headers: { host: new URL(api).host } })
    t.equal(seen.headers.cookie, 'theirs=1; more=2')
    t.notMatch(JSON.stringify(seen), /leasehold|eyJ/)
    const { headers } = await dev.ask(`${api}/cookies`)
    t.same([headers['set-cookie'], headers['clear-site-data']], [['app=1'], undefined])
    const socket = await dev.connect(api)
    t.ok(await echoes(socket))
    socket.close()
    for (const path of ['//elsewhere.example', '/\\elsewhere.example', 'https://elsewhere.example']) {
      t.match(await dev.visit(`/workspaces/payments/api/open?${new URLSearchParams({ port: `${appPort}`, path })}`), {
        url: `${api}/`,
      })
    }
    t.match(await dev.visit(api.replace(`-${appPort}-`, `-${proxyPort}-`)), { status: 404 }, 'only public endpoints')
  })

  await t.test('who is refused', async (t) => {
    t.match(await personOf('nobody').ask(api), { status: 401 })
    await t.rejects(personOf('nobody').connect(api), /401/)
    t.match(await other.visit(api), { status: 403, body: 'no such workspace' }, 'shared, but of another tenant')
    t.notMatch((await other.visit('/')).body, '<h3>api')
    t.match(await peer.visit(api), { status: 403, body: 'not shared with you' })
    t.notMatch((await peer.visit('/')).body, '<h3>api')
    t.match(await viewer.visit(api), { status: 403, body: 'Your role' })
    t.match((await viewer.visit('/')).body, '<h3>api')
    t.match(await viewer.ask('/workspaces/payments/api/stop', { form: {} }), { status: 403 })
    for (const from of [web, HOME])
      t.match(await dev.ask(api, { headers: { cookie: dev.cookieFor(from) } }), { status: 401 })
    t.match(await dev.ask('/', { headers: { cookie: dev.cookieFor(api) } }), { status: 401 })
    const fromApp = { headers: { origin: web, 'sec-fetch-site': 'same-site' } }
    t.match(await dev.ask(api, fromApp), { status: 403 })
    t.match(await dev.ask('/workspaces/payments/api/stop', { ...fromApp, form: {} }), { status: 403 })
    await t.rejects(dev.connect(api, fromApp), /403/)
  })

  await t.test('a ticket needs its nonce and both its halves', async (t) => {
    const navigation = { headers: { 'sec-fetch-mode': 'navigate', cookie: '' } }
    const { location } = (await dev.ask((await dev.ask(api, navigation)).headers.location)).headers
    const cookie = dev.cookieFor(api)
    t.match(await dev.ask(location.replace(/half=[^&]*/, 'half=')), { status: 401 }, 'what another server would have')
    t.match(await dev.ask(location, { headers: { cookie: cookie.replace(/__Secure[^;]*/, '') } }), { status: 401 })
    t.match(await dev.ask(location, { headers: { cookie: cookie.replace(/nonce=[^;]*/, 'nonce=a') } }), { status: 401 })
    t.match(await dev.ask(location), { status: 303 })
    t.notMatch(dev.cookieFor(api), 'ticket')
  })

  await t.test("a script's navigation does nothing until a click", async (t) => {
    const sent = {
      'sec-fetch-site': 'same-site',
      'sec-fetch-mode': 'navigate',
      'sec-fetch-dest': 'document',
      referer: `${web}/`,
    }
    const go = (address: string, more = {}) => dev.ask(address, { headers: { ...sent, ...more } })
    t.match(await go(`${api}/a`), { status: 403, body: 'href="/a">Continue' })
    for (const more of [{ 'sec-fetch-user': '?1' }, { referer: `${HOME}/` }]) {
      t.match(await go(api, more), {
        status: 200,
        headers: { 'cross-origin-opener-policy': 'same-origin-allow-popups' },
      })
    }
    t.match((await go('/new?url=https://git.example.com/team/app.git')).body, '<h1>New workspace')
    await client.create(Workspace, workspaceOf('asleep', { owner: dev.email, started: false }))
    t.notMatch((await go('/workspaces/payments/asleep/open')).body, 'data-wake')
    t.match((await go('/workspaces/payments/asleep/open', { 'sec-fetch-user': '?1' })).body, 'data-wake')
  })

  const open = async (person: Person, origin: string) => {
    await until('access', async () => (await person.visit(origin)).status === 200)
    return person.connect(origin)
  }

  await t.test('a permitted WebSocket outlives its rechecks', async (t) => {
    const rechecks = async () =>
      /^leasehold_gateway_rechecks_total .*/m.exec(await (await first.health('/metrics')).text())[0]
    pass(RECHECK_MS)
    const socket = await open(dev, api)
    for (let passed = 0; passed <= STALE_VERDICT_MS; passed += RECHECK_MS) {
      const before = await rechecks()
      pass(RECHECK_MS)
      await until('a recheck', async () => (await rechecks()) !== before)
    }
    t.ok(await echoes(socket))
    socket.close()
    await closes(socket)
  })

  await t.test('a removed member, and a frozen tenant, lose open connections', async (t) => {
    const theirs = await open(guest, api)
    await client.patch(Tenant, { name: 'payments' }, { spec: { members: MEMBERS.slice(0, 2) } })
    await until('RBAC', async () => (await guest.ask('/workspaces/payments/api/open')).status === 403)
    pass(RECHECK_MS)
    await closes(theirs)
    t.match(await guest.ask(api), { status: 403 })
    const mine = await open(dev, api)
    t.ok(await echoes(mine))
    await client.patch(Tenant, { name: 'payments' }, { spec: { frozen: true } })
    await until('the freeze', async () => (await dev.ask('/workspaces/payments/api/open')).status === 403)
    pass(RECHECK_MS)
    await closes(mine)
    await client.patch(Tenant, { name: 'payments' }, { spec: { frozen: false } })
    await until('the thaw', async () => (await dev.ask('/workspaces/payments/api/open')).status !== 403)
  })

  await t.test('replicas and origins share one rotating refresh token, and one may die', async (t) => {
    const refreshes = () => readFileSync(provider.path('grants.log'), 'utf8').split(`refresh_token ${dev.email}`).length
    const everywhere = async (...ports: number[]) => {
      const answers = await Promise.all(
        ports.flatMap((port) => [HOME, api, web].map((origin) => dev.ask(origin, { port }))),
      )
      return [...new Set(answers.map(({ status }) => status))]
    }
    for (const round of [1, 2]) {
      const before = refreshes()
      pass(STALE_TOKENS_MS)
      t.same(await everywhere(first.port, second.port), [200], `round ${round}`)
      t.equal(refreshes(), before + 1)
    }
    pass(STALE_TOKENS_MS)
    t.same(await everywhere(second.port), [200])
    await second.stop('SIGKILL')
    pass(STALE_TOKENS_MS)
    t.same(await everywhere(first.port), [200])
  })

  await t.test("the provider's outage suspends a session, and its word ends one", async (t) => {
    pass(STALE_TOKENS_MS)
    await dev.ask(api)
    provider.write('down', '')
    pass(REFRESH_MS)
    t.match(await dev.ask(api), { status: 200 })
    pass(STALE_TOKENS_MS)
    t.match(await dev.ask(api), { status: 502 })
    rmSync(provider.path('down'))
    t.match(await dev.ask(api), { status: 200 })
    const socket = await dev.connect(api)
    provider.setPeople({ [dev.email]: ['developers'] })
    // In steps, so that it is the answer that closes the socket, and not the want of one.
    for (let passed = 0; passed <= REFRESH_MS; passed += RECHECK_MS) {
      pass(RECHECK_MS)
      await dev.ask(api)
    }
    await closes(socket)
    t.match(await dev.ask(api), { status: 403 }, 'a lost group')
    provider.setPeople({ [dev.email]: PEOPLE['peer@example.com'], [peer.email]: null })
    pass(STALE_TOKENS_MS)
    t.match(await peer.ask('/'), { status: 401 }, 'a closed account')
  })

  await t.test('a namesake has other origins', async (t) => {
    await client.delete(Workspace, { name: 'web', namespace: 'payments' })
    await cluster.gone(Workspace, { name: 'web', namespace: 'payments' })
    await client.create(Workspace, workspaceOf('web', { owner: dev.email, started: false }))
    pass(RECHECK_MS)
    t.match(await dev.visit(web), { status: 403 })
  })

  await t.test('signing out ends every origin, and copies of the cookies', async (t) => {
    const [socket, cookie, count] = [await open(dev, api), dev.cookieFor(HOME), (await sessions()).length]
    t.match(await dev.visit('/auth/sign-out', { form: {} }), { body: 'Signed out' })
    t.equal((await sessions()).length, count - 1)
    t.match(await dev.ask('/', { headers: { cookie } }), { status: 401 })
    pass(RECHECK_MS)
    await closes(socket)
    t.match(await dev.ask(api), { status: 401 })
  })

  await t.test('sessions expire, and are then deleted', async (t) => {
    t.match(await viewer.ask('/'), { status: 200 })
    pass(169 * 3_600_000)
    t.match(await viewer.ask('/'), { status: 401 })
    const third = await startReplica(provider, kubeconfig, options)
    t.teardown(() => third.stop())
    await until('the sessions to go', async () => (await sessions()).length === 0)
    t.notMatch(first.log(), /eyJ[\w-]+\.|the-token|"level":"(error|fatal)"/)
  })
})
