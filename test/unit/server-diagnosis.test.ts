import { once } from 'node:events'
import { readFileSync, statSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import t from 'tap'
import { CLI, daemon, freePort, run, until } from '../support/programs.ts'

const parent = {
  apiVersion: 'leasehold.dev/v1alpha1',
  kind: 'Tenant',
  metadata: { name: 'team' },
  spec: { tier: 'classified' },
}

async function serve(t: any, flags: string[], env: object) {
  const folder = t.testdir()
  const port = await freePort()
  const log = () => readFileSync(join(folder, 'log'), 'utf8')
  const server = daemon(process.execPath, [CLI, 'serve', `--port=${port}`, ...flags], join(folder, 'log'), {
    TMPDIR: folder,
    ...env,
  })
  t.teardown(() => server.stop())
  await until('the server', () => log().includes('listening'))
  const curl = [
    '-sk',
    '-H',
    'Content-Type: application/json',
    '-d',
    JSON.stringify({ parent }),
    `https://127.0.0.1:${port}/tenant/sync`,
  ]
  // A busy machine makes the server shed a call.
  const sync = () => until('an answer', async () => (await run('curl', curl)).stdout.includes('TierNotFound'))
  return { folder, log, server, sync }
}

t.test('a signal writes a private heap snapshot, and the server goes on', async (t) => {
  const { folder, log, server, sync } = await serve(t, [], {})
  process.kill(server.pid, 'SIGUSR2')
  await until('the snapshot', () => log().includes('wrote a heap snapshot'))
  const file = join(folder, `leasehold-${server.pid}.heapsnapshot`)
  t.equal(statSync(file).mode & 0o777, 0o600)
  t.ok(JSON.parse(readFileSync(file, 'utf8')).snapshot.node_count > 0)
  await t.resolves(sync())
})

t.test('spans go to the collector only when asked for, and hold nothing of the spec', async (t) => {
  const bodies: string[] = []
  const collector = createServer(async (request, response) => {
    bodies.push(await text(request))
    response.end('{}')
  }).listen(0, '127.0.0.1')
  await once(collector, 'listening')
  t.teardown(() => collector.close())
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(collector.address() as any).port}` }
  for (const flags of [[], ['--trace-percent=100']]) {
    await t.test(flags[0] ?? 'by default', async (t) => {
      const { server, sync } = await serve(t, flags, env)
      await sync()
      await server.stop('SIGTERM')
      t.equal(bodies.length, flags.length)
    })
  }
  const [span] = JSON.parse(bodies[0] as string).resourceSpans[0].scopeSpans[0].spans
  t.equal(span.name, 'tenant sync')
  t.same(Object.fromEntries(span.attributes.map(({ key, value }) => [key, value.stringValue])), {
    'leasehold.kind': 'Tenant',
    'leasehold.name': 'team',
    'leasehold.outcome': 'stalled',
  })
  t.notMatch(bodies[0], 'classified')
})
