import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import pMap from 'p-map'
import { Tenant } from '../../hooks/tenant/index.ts'
import { Workspace } from '../../hooks/workspace/index.ts'
import { labelOf } from '../../src/gateway/hosts.ts'
import { RECHECK_MS } from '../../src/gateway/timing.ts'
import { startCluster } from '../support/cluster.ts'
import { DOMAIN, gatewayAccount, Person, startProvider, startReplica } from '../support/gateway.ts'
import { giveAddress, loopbackAddress } from '../support/gateway-pods.ts'
import { daemon, freePort, ROOT, run, until } from '../support/programs.ts'
import { API_VERSION, classOf, exec, gitProject, tools, workspaceOf } from '../support/workspaces.ts'

// One replica, with a real provider and API server. Needs h2load. An editor has two WebSockets.

const WORKSPACES = 6000
const SOCKETS = 2000
const SESSIONS = Number(process.argv.find((arg) => arg.startsWith('--sessions='))?.split('=')[1] ?? 1000)
const OWN = 10
const ROUNDS = 5

const emails = Array.from({ length: SESSIONS }, (_, index) => `dev${index}@example.com`)
const provider = await startProvider(Object.fromEntries(emails.map((email) => [email, ['developers']])))
const cluster = await startCluster({ apiServerFlags: [provider.apiServerFlag] })
const { client } = cluster
const stops: (() => unknown)[] = [provider.stop, cluster.stop]

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] as number
const memory = (pid: number, field: string) =>
  Math.round(Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024)
const cpuSeconds = (pid: number) => {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13)
  return (Number(user) + Number(system)) / 100
}

async function peer(...args: string[]) {
  const log = provider.path(`${args[0]}.log`)
  const started = daemon(process.execPath, ['--import=tsx', join(ROOT, 'test/bench/gateway-peers.ts'), ...args], log)
  stops.push(() => started.stop())
  await until(args[0], () => readFileSync(log, 'utf8').includes('listening'))
  return started
}

async function fill(address: string) {
  const sharedWith = [{ kind: 'Group', name: 'oidc:developers' }]
  const members = [{ ...sharedWith[0], role: 'developer' }]
  await cluster.apply(classOf('default', { gateway: { publicKeys: [provider.publicKey] } }), {
    apiVersion: API_VERSION,
    kind: 'Tenant',
    metadata: { name: 'payments' },
    spec: { members },
  })
  await cluster.reaches(Tenant, { name: 'payments' })
  const devfile = {
    schemaVersion: '2.3.0',
    projects: [gitProject('api', 'https://git.example.com/payments/api.git')],
    components: [tools({ endpoints: [{ name: 'web', targetPort: 8080 }] })],
    commands: ['build', 'test', 'run', 'debug'].map((id) => exec(id, `npm run ${id}`)),
  }
  const { metadata } = await client.create(Workspace, workspaceOf('api', { owner: emails[0], sharedWith, devfile }))
  await giveAddress(client, metadata, address)
  await cluster.markReady(metadata)
  const { status } = await cluster.reaches(Workspace, metadata, 'Running')
  // The rest get that one's status, which spares the benchmark 6,000 pods.
  await cluster.controller.stop()
  const copy = async (_: unknown, index: number) => {
    const owner = index < OWN - 1 ? emails[0] : `owner${index >> 1}@example.com`
    const made = await client.create(Workspace, workspaceOf(`w${index}`, { owner, devfile }))
    const path = `/apis/${API_VERSION}/namespaces/payments/workspaces/w${index}/status`
    await client.request({ method: 'PUT', path, body: { ...made, status } })
  }
  await pMap(Array.from({ length: WORKSPACES - 1 }), copy, { concurrency: 16 })
  return `https://${labelOf(metadata)}.${DOMAIN}`
}

async function load(pid: number, port: number, path: string, headers: object, requests: number) {
  const flags = Object.entries(headers).flatMap(([name, value]) => ['-H', `${name}: ${value}`])
  const before = cpuSeconds(pid)
  const { stdout } = await run('h2load', ['--h1', '-c32', `-n${requests}`, ...flags, `http://127.0.0.1:${port}${path}`])
  if (!stdout.includes(`status codes: ${requests} 2xx`)) throw new Error(stdout)
  return { rate: Number(/([\d.]+) req\/s/.exec(stdout)?.[1]), perCpu: requests / (cpuSeconds(pid) - before) }
}

try {
  const [address, barePort] = [loopbackAddress(), await freePort()]
  const origin = await fill(address)
  await peer('upstream', address)
  const bare = await peer('bare', address, `${barePort}`)
  const gateway = await startReplica(provider, await gatewayAccount(cluster))
  stops.push(() => gateway.stop())
  const people = emails.map((email) => new Person(email, provider, gateway.port))
  const [first] = people
  await until('a sign-in', async () => (await first.visit('/')).status === 200)
  console.log(`With ${WORKSPACES} workspaces and no connection: ${memory(gateway.pid, 'VmRSS')} MiB`)

  const times: number[] = []
  for (let round = 0; round < 200; round++) {
    const began = performance.now()
    const { body } = await first.ask('/')
    times.push(performance.now() - began)
    if (body.split('<h3>').length !== OWN + 1) throw new Error(body)
  }
  const slow = times.toSorted((a, b) => a - b)[Math.floor(times.length * 0.99) - 1]
  console.log(`The list page, ${OWN} of them shown: median ${median(times).toFixed(1)} ms, p99 ${slow.toFixed(1)} ms`)

  const connect = async (person: Person) => {
    await person.visit(`${origin}/small`)
    return pMap(Array.from({ length: SOCKETS / SESSIONS }), () => person.connect(origin))
  }
  const sockets = (await pMap(people, connect, { concurrency: 16 })).flat()
  const echo = (socket) => {
    socket.send('x'.repeat(1024))
    return once(socket, 'message', { signal: AbortSignal.timeout(60_000) })
  }
  // Long enough for every session's rights to be checked again.
  for (const end = Date.now() + RECHECK_MS + 10_000; Date.now() < end; await sleep(1000))
    await Promise.all(sockets.map(echo))
  const [now, most] = [memory(gateway.pid, 'VmRSS'), memory(gateway.pid, 'VmHWM')]
  console.log(
    `${sockets.length} WebSockets of ${SESSIONS} sessions, each echoing 1 KiB a second: ${now} MiB, at most ${most} MiB`,
  )
  for (const socket of sockets) socket.terminate()

  const headers = {
    ':authority': new URL(origin).host,
    cookie: first.cookieFor(origin).replace(/__Secure[^;]*;? ?/, ''),
    'sec-fetch-site': 'same-origin',
    'sec-fetch-mode': 'cors',
    accept: '*/*',
  }
  for (const [name, path, requests] of [
    ['1 KiB', '/small', 20_000],
    ['1 MiB', '/large', 1000],
  ] as const) {
    const rounds = []
    for (let round = 0; round <= ROUNDS; round++) {
      rounds.push([
        await load(gateway.pid, gateway.port, path, headers, requests),
        await load(bare.pid, barePort, path, headers, requests),
      ])
    }
    const warm = rounds.slice(1)
    const rate = (side: number) => Math.round(median(warm.map((pair) => pair[side].rate)))
    const share = (measure: string) =>
      Math.round(100 * median(warm.map(([ours, theirs]) => ours[measure] / theirs[measure])))
    console.log(
      `${name} answers: ${rate(0)}/s against a bare proxy's ${rate(1)}/s: ${share('rate')}%, or ${share('perCpu')}% by CPU time`,
    )
  }
} finally {
  for (const stop of stops.reverse()) await stop()
}
