import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createServer as createSecureServer } from 'node:https'
import { type AddressInfo, connect, type Server } from 'node:net'
import { delimiter, join } from 'node:path'
import { pipeline } from 'node:stream'
import { Pod } from 'leasehold/sdk'
import t from 'tap'
import { Workspace } from '../../hooks/workspace/index.ts'
import { formatAge, formatTable } from '../../src/cli/table.ts'
import { Client, loadConnection, pathOf, watchOne } from '../../src/client/index.ts'
import { proxyFor } from '../../src/client/proxy.ts'
import { selfSigned } from '../../src/server/certificates.ts'
import { freePort } from '../support/programs.ts'
import { projectFolder, resolved, webServer } from '../support/projects.ts'

const REF = { name: 'a', namespace: 'n' }

const portOf = (server: Server) => (server.address() as AddressInfo).port

function kubeconfig(name: string, server: string, user: object, more: object = {}) {
  return {
    clusters: [{ name, cluster: { server } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace: `${name}-namespace` } }],
    'current-context': name,
    ...more,
  }
}

const clientOf = (server: string, options = {}) => new Client({ server, requestOptions: async () => ({}) }, options)

t.test('kubeconfigs merge as in kubectl', async (t) => {
  const folder = projectFolder(t, {
    empty: '',
    first: kubeconfig('a', 'https://first.example.com', {}),
    second: kubeconfig('b', 'https://second.example.com', {}),
    third: kubeconfig('a', 'https://third.example.com', {}),
    broken: 'users:\n  - token: s3cret\n bad',
  })
  process.env.KUBECONFIG = ['absent', 'empty', 'first', 'second', 'third']
    .map((name) => join(folder, name))
    .join(delimiter)
  t.match(loadConnection(), { server: 'https://first.example.com', context: 'a', namespace: 'a-namespace' })
  t.equal(loadConnection({ context: 'b' }).server, 'https://second.example.com')
  t.equal(loadConnection({ kubeconfig: join(folder, 'third') }).server, 'https://third.example.com')
  t.throws(() => loadConnection({ context: 'c' }), /no context "c"; its contexts: a, b/)
  t.throws(() => loadConnection({ kubeconfig: join(folder, 'absent') }), /absent does not exist/)
  t.throws(() => loadConnection({ kubeconfig: join(folder, 'broken') }), /^cannot read the kubeconfig [^\n]*$/)
})

t.test('a credential plugin runs once, and again when its token is refused', async (t) => {
  const tokens: unknown[] = []
  const server = await webServer(t, ({ headers }, response) => {
    response.writeHead(tokens.push(headers.authorization) === 3 ? 401 : 200).end('{}')
  })
  const script = `echo "$KUBERNETES_EXEC_INFO" >>"$LOG"; echo "{\\"status\\": {\\"token\\": \\"t$(grep -c . "$LOG")\\"}}"`
  const log = join(projectFolder(t), 'log')
  const exec = {
    apiVersion: 'client.authentication.k8s.io/v1',
    command: 'sh',
    args: ['-c', script],
    env: [{ name: 'LOG', value: log }],
  }
  const folder = projectFolder(t, {
    good: kubeconfig('a', server, { exec }),
    absent: kubeconfig('a', server, { exec: { command: './sign-in', installHint: 'Install sign-in.' } }),
  })
  const client = new Client(loadConnection({ kubeconfig: join(folder, 'good') }))
  await Promise.all([client.get(Pod, REF), client.get(Pod, REF)])
  await client.get(Pod, REF)
  t.same(tokens, ['Bearer t1', 'Bearer t1', 'Bearer t1', 'Bearer t2'])
  t.match(JSON.parse(readFileSync(log, 'utf8').split('\n')[0] as string), {
    kind: 'ExecCredential',
    apiVersion: exec.apiVersion,
  })
  const without = new Client(loadConnection({ kubeconfig: join(folder, 'absent') }))
  await t.rejects(without.get(Pod, REF), { message: `${join(folder, 'sign-in')} (ENOENT)\nInstall sign-in.` })
})

t.test('lists are paged, 429 is waited out, and a warning is heard once', async (t) => {
  const warnings: string[] = []
  let requests = 0
  const server = await webServer(t, ({ url = '' }, response) => {
    if (++requests === 2) return void response.writeHead(429, { 'retry-after': '0.01' }).end()
    const last = url.includes('continue=next')
    const page = { items: [{ metadata: { name: last ? 'b' : 'a' } }], metadata: { continue: last ? '' : 'next' } }
    response.writeHead(200, { warning: '299 - "a \\"quoted\\" word"' }).end(JSON.stringify(page))
  })
  const pods = await clientOf(server, { onWarning: (text: string) => warnings.push(text) }).list(Pod)
  t.same(
    pods,
    ['a', 'b'].map((name) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name } })),
  )
  t.same(warnings, ['a "quoted" word'])
})

t.test('a watch outlives a broken stream and an expired version', async (t) => {
  const pod = (step: number) => ({ metadata: { uid: 'u', name: `step-${step}` } })
  let lists = 0
  const server = await webServer(t, ({ url = '' }, response) => {
    if (!url.includes('watch')) return void response.end(JSON.stringify({ items: [pod(++lists)], metadata: {} }))
    if (lists === 1) response.write('{"type": "MODI', () => response.destroy())
    else
      response.write(
        `${JSON.stringify(lists === 2 ? { type: 'ERROR', object: { code: 410 } } : { type: 'DELETED', object: pod(0) })}\n`,
      )
  })
  const seen: unknown[] = []
  for await (const object of watchOne(clientOf(server), Pod, REF)) if (seen.push(object?.metadata.name) === 4) break
  t.strictSame(seen, ['step-1', 'step-2', 'step-3', undefined])
})

t.test('errors say what to do', async (t) => {
  const answering = async (code: number, body: string) =>
    clientOf(await webServer(t, (_, response) => response.writeHead(code).end(body)))
  await t.rejects((await answering(401, '')).get(Pod, REF), /sign in again/)
  await t.rejects(
    (await answering(404, '404 page not found')).find(Workspace, REF),
    /does not serve workspaces.leasehold.dev/,
  )
  await t.rejects((await answering(502, 'Bad Gateway')).get(Pod, REF), /answered 502: Bad Gateway/)
  const closed = await freePort()
  await t.rejects(
    clientOf(`http://127.0.0.1:${closed}`).get(Pod, REF),
    /cannot reach the cluster at .*check your network/,
  )
  for (const name of ['', '..']) t.throws(() => pathOf(Pod, { ...REF, name }), /not a valid name/)
  t.equal(pathOf(Pod, { ...REF, name: 'a/../b?c' }), '/api/v1/namespaces/n/pods/a%2F..%2Fb%3Fc')
})

t.test('NO_PROXY takes hosts, domains and ranges', async (t) => {
  const env = { https_proxy: 'proxy.example.com:3128', NO_PROXY: '.corp.example, exact.example:6443,10.0.0.0/8' }
  const direct = (host: string) => proxyFor(new URL(`https://${host}`), env) === undefined
  t.ok(['a.corp.example', 'exact.example:6443', '10.1.2.3', 'localhost', '127.0.0.1:6443', '[::1]'].every(direct))
  t.notOk(['notcorp.example', 'exact.example', '192.0.2.1'].some(direct))
  t.equal(proxyFor(new URL('https://example.com'), env), 'http://proxy.example.com:3128')
})

t.test('the cluster and parent devfiles are reached through a proxy', async (t) => {
  const { cert, key } = await selfSigned()
  const api = createSecureServer({ cert, key }, (_, response) => response.end('{"kind": "Pod"}')).listen(0, '127.0.0.1')
  const registry = new URL(await webServer(t, (_, response) => response.end('schemaVersion: 2.2.2\nvariables: {a: b}')))
  const tunnels: string[] = []
  const proxy = createServer().listen(0, '127.0.0.1')
  proxy.on('connect', ({ url = '' }, socket) => {
    tunnels.push(url)
    const upstream = connect(url.startsWith('api.') ? portOf(api) : Number(registry.port), '127.0.0.1')
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    pipeline(socket, upstream, socket, () => {})
  })
  await once(proxy, 'listening')
  t.teardown(() => [proxy.close(), api.close().closeAllConnections()])
  const address = `http://127.0.0.1:${portOf(proxy)}`
  t.intercept(process, 'env', {
    value: { ...process.env, HTTPS_PROXY: address, HTTP_PROXY: address, NO_PROXY: 'none' },
  })
  const cluster = {
    server: 'https://api.invalid',
    'tls-server-name': 'localhost',
    'certificate-authority-data': btoa(cert),
  }
  const folder = projectFolder(t, {
    config: kubeconfig('a', '', {}, { clusters: [{ name: 'a', cluster }] }),
    'devfile.yaml': 'schemaVersion: 2.2.2\nparent: {id: go, registryUrl: "http://registry.invalid"}',
  })
  const client = new Client(loadConnection({ kubeconfig: join(folder, 'config') }))
  for (const _ of [1, 2]) t.equal((await client.get(Pod, REF)).kind, 'Pod')
  t.same((await resolved(folder)).devfile.variables, { a: 'b' })
  t.same(tunnels, ['api.invalid:443', 'registry.invalid:80'], 'over one connection each')
})

t.test('a table holds text, not terminal controls', async (t) => {
  t.equal(
    formatTable([
      ['NAME', 'NOTE'],
      ['a', '\x1b[31mred\x07\nline'],
      ['longer', ''],
    ]),
    'NAME     NOTE\na        red line\nlonger',
  )
  t.same(
    [5, 300, 9000, 200_000].map((seconds) => formatAge(new Date(0).toISOString(), new Date(seconds * 1000))),
    ['5s', '5m', '2h', '2d'],
  )
})
