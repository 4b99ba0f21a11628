import { generateKeyPairSync } from 'node:crypto'
import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import fc from 'fast-check'
import t from 'tap'
import { parseDocuments } from '../../src/files/index.ts'
import { confined, withoutOurs } from '../../src/gateway/cookies.ts'
import { Hosts, labelOf, localPath, placeIn } from '../../src/gateway/hosts.ts'
import { Keys } from '../../src/gateway/keys.ts'
import { html } from '../../src/gateway/pages/html.ts'
import { rateLimit } from '../../src/gateway/rate-limit.ts'
import { refuseOtherOrigins } from '../../src/gateway/same-origin.ts'
import { STALE_TOKENS_MS, STALE_VERDICT_MS, SWEEP_MS } from '../../src/gateway/timing.ts'
import { card } from '../../src/gateway/workspaces/card.ts'
import { repositoryIn } from '../../src/gateway/workspaces/repository.ts'
import { overlay } from '../support/overlays.ts'
import { leasehold, needs, ROOT, run } from '../support/programs.ts'

const SEEDED = { seed: 7, numRuns: 500 }
const hosts = new Hosts('dev.example.com')
const newKey = () => String(generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }))

t.test('every host is one label, and leads back to its workspace and port alone', async (t) => {
  const names = fc.stringMatching(/^[a-z0-9][a-z0-9.-]{0,62}$/)
  const ports = fc.option(fc.integer({ min: 1, max: 65535 }), { nil: undefined })
  const holds = fc.property(names, fc.uuid(), ports, (name, uid, port) => {
    const label = labelOf({ name, uid }, port)
    const found = placeIn(label, { name, uid })
    const fits = hosts.labelIn(new URL(hosts.originOf(label)).host) === label
    return fits && found !== undefined && found.port === port && !placeIn(label, { name, uid: `${uid}0` })
  })
  t.doesNotThrow(() => fc.assert(holds, SEEDED))
  t.same(placeIn(labelOf({ name: 'app-80', uid: '1' }), { name: 'app-80', uid: '1' }), {})
  const label = labelOf({ name: 'xn--a', uid: '1' })
  t.match(label, /^xn-a-/)
  for (const host of [
    'home.dev.example.com',
    `a.${label}.dev.example.com`,
    `${label}.dev.example.com.example`,
    undefined,
  ]) {
    t.equal(hosts.labelIn(host), undefined)
  }
})

t.test('the domain is read as people type it', async (t) => {
  for (const typed of ['*.dev.example.com', 'https://dev.example.com/', ' Dev.Example.com:443\n']) {
    t.equal(new Hosts(typed).home, 'https://home.dev.example.com')
  }
  t.equal(new Hosts('dev.example.com:8443').home, 'https://home.dev.example.com:8443')
  for (const typed of ['', 'dev', '10.0.0.1', 'dev.example.com/path', 'http://dev.example.com']) {
    t.throws(() => new Hosts(typed), /--domain: expected/)
  }
})

t.test('no path leads to another host', async (t) => {
  const odd = fc.string({ unit: fc.constantFrom('/', '\\', '\t', '\n', '@', '.', ':', 'a', '%2f', ' ') })
  t.doesNotThrow(() =>
    fc.assert(
      fc.property(odd, (path) => new URL(localPath(path), hosts.home).origin === hosts.home),
      SEEDED,
    ),
  )
  t.equal(localPath('/new?url=https://git.example.com/a'), '/new?url=https://git.example.com/a')
})

t.test('only links and our own origin pass', async (t) => {
  const origin = hosts.home
  const other = 'https://app.dev.example.com'
  const fetched = (site: string, mode: string, dest: string) => ({
    'sec-fetch-site': site,
    'sec-fetch-mode': mode,
    'sec-fetch-dest': dest,
  })
  const cases: [boolean, string, object][] = [
    [true, 'POST', fetched('same-origin', 'cors', 'empty')],
    [true, 'GET', fetched('cross-site', 'navigate', 'document')],
    [true, 'GET', fetched('none', 'navigate', 'document')],
    [true, 'GET', { upgrade: 'websocket', origin }],
    [true, 'POST', { origin }],
    [false, 'POST', fetched('same-site', 'navigate', 'document')],
    [false, 'GET', fetched('same-site', 'navigate', 'iframe')],
    [false, 'GET', fetched('same-site', 'no-cors', 'script')],
    [false, 'OPTIONS', fetched('same-site', 'cors', 'empty')],
    [false, 'GET', { upgrade: 'websocket', origin: other }],
    [false, 'GET', { upgrade: 'websocket' }],
    [false, 'GET', { origin: other }],
    [false, 'POST', { origin: 'null' }],
    [false, 'POST', {}],
  ]
  for (const [passes, method, headers] of cases) {
    t[passes ? 'doesNotThrow' : 'throws'](
      () => refuseOtherOrigins({ method, headers }, origin),
      `${method} ${JSON.stringify(headers)}`,
    )
  }
})

t.test('a workspace neither sees our cookies nor sets any for other hosts', async (t) => {
  t.equal(withoutOurs('__Host-leasehold=a; x=1;__Secure-leasehold-ticket-b=c; y=2'), 'x=1; y=2')
  t.equal(confined('x=1; Path=/;dOmAiN =.example.com; Domain=dev.example.com; HttpOnly'), 'x=1; Path=/; HttpOnly')
  for (const cookie of ['__Host-leasehold=a', ' __host-LEASEHOLD-nonce=a', '=__Host-leasehold=a'])
    t.equal(confined(cookie), '')
})

t.test('a seal opens for its purpose, in its time, and across a rotation', async (t) => {
  const [old, next] = [newKey(), newKey()]
  const sealed = await new Keys().load(old).seal('a', { x: 1 }, 10_000)
  const both = new Keys().load(`\uFEFF# keys\n${next}\n${old}`.replaceAll('\n', '\r\n'))
  t.same(await both.unseal('a', sealed, 5000), { x: 1 })
  t.equal(await both.unseal('b', sealed, 5000), undefined)
  t.equal(await both.unseal('a', sealed, 10_000), undefined)
  t.equal(await both.unseal('a', 'nonsense', 5000), undefined)
  t.equal(await new Keys().load(next).unseal('a', sealed, 5000), undefined)
  t.ok(both.signerFor(new Keys().load(old).publicKeys))
  t.notOk(both.signerFor([]))
  for (const text of ['', next + old.slice(0, 50)]) t.throws(() => both.load(text), /expected whole Ed25519/)
  t.equal(both.publicKeys.length, 2, 'a bad file changes nothing')
})

t.test('gateway-key makes a private file once', async (t) => {
  const file = join(t.testdir(), 'keys.pem')
  const { stdout } = await leasehold(['gateway-key', file])
  t.equal(stdout, `${new Keys().load(readFileSync(file, 'utf8')).publicKeys[0]}\n`)
  t.equal(statSync(file).mode & 0o777, 0o600)
  t.match(await leasehold(['gateway-key', file]), { code: 0, stdout })
})

t.test('what users wrote stays text', async (t) => {
  const text = `"'><script>&`
  t.equal(html`<a title="${text}">${[text, false, html`<b>`]}`.text.match(/[<>"']/g)?.join(''), '<""><>')
  const status = {
    phase: 'Failed',
    size: text,
    conditions: [{ type: 'Ready', message: text }],
    problems: [{ message: `${text}.`, output: text }],
    warnings: [text],
    endpoints: [{ name: text, port: 80 }],
  }
  const summary: any = { metadata: { name: 'a', namespace: 'b' }, spec: { owner: text }, status, repository: text }
  const shown = card(summary, { username: 'dev', now: 0 }).text
  t.notMatch(shown, '<script')
  t.equal(shown.split('&#60;script&#62;').length - 1, 8)
})

t.test('a card says when a workspace stops, starts and is pruned', async (t) => {
  const shown = (status: object) => {
    const summary: any = { metadata: { name: 'a', namespace: 'b' }, spec: {}, status }
    const classSpec: any = { idle: { seconds: 1800 }, editors: [] }
    return card(summary, { username: 'dev', classSpec, now: Date.parse('2027-03-01T09:00:00Z') }).text.replace(
      /<[^>]*>/g,
      '',
    )
  }
  const nextStop = { at: '2027-03-01T14:00:00Z', reason: 'Scheduled' }
  t.match(shown({ phase: 'Running', nextStop }), 'Stops in 5h by its schedule · Stops after 30 min without use')
  t.match(
    shown({ phase: 'Running', nextStop: { at: '2027-03-01T09:05:00Z', reason: 'Idle' } }),
    /Stops in 5m unless it is used\s*$/,
  )
  const stopped = {
    phase: 'Stopped',
    lastStop: { at: '2027-02-01T09:00:00Z', reason: 'Idle' },
    pruneAfter: '2027-03-06T09:00:00Z',
  }
  t.match(shown(stopped), /Stopped 28d ago because it was idle.*deleted in 5d unless you start it/s)
})

t.test('no stored devfile keeps the list from being built', async (t) => {
  const withRemote = (origin: unknown) => repositoryIn({ projects: [{ git: { remotes: { origin } } }] })
  t.equal(withRemote('git@git.example.com:team/app.git'), 'git.example.com/team/app')
  for (const odd of [{ toString: 1 }, null, '@'.repeat(1e6)]) t.equal(withRemote(odd), undefined)
  for (const odd of [null, { projects: 1 }, { projects: [null, { git: null }] }]) t.equal(repositoryIn(odd), undefined)
})

t.test('a limit is for one person and one minute', async (t) => {
  let now = 0
  const count = rateLimit(1, 'requests', () => now)
  count('a')
  t.throws(() => count('a'), { statusCode: 429 })
  t.doesNotThrow(() => count('b'))
  now = 60_000
  t.doesNotThrow(() => count('a'))
})

t.test('the timings keep the promises of one minute and five', async (t) => {
  t.ok(STALE_VERDICT_MS + SWEEP_MS < 60_000)
  t.ok(STALE_TOKENS_MS + STALE_VERDICT_MS + SWEEP_MS < 300_000)
})

t.test("the account changes nothing but its sessions, and is not the hook server's", needs('kubectl'), async (t) => {
  const ours = (await overlay('bundled', ['gateway'])).filter(({ metadata }) => metadata.name === 'leasehold-gateway')
  const ofKind = (kind: string) => ours.find((object) => object.kind === kind)
  t.same([...new Set(ofKind('ClusterRole').rules.flatMap(({ verbs }) => verbs))].sort(), ['get', 'list', 'watch'])
  t.match(ofKind('Role'), { metadata: { namespace: 'leasehold-sessions' }, rules: [{ resources: ['leases'] }] })
  t.equal(ofKind('Deployment').spec.template.spec.serviceAccountName, 'leasehold-gateway')
})

t.test("the page's kustomization gives one wildcard Ingress, or HTTPRoute", needs('kubectl'), async (t) => {
  const text = readFileSync(join(ROOT, 'docs/gateway.md'), 'utf8').split('```yaml\n')[1]?.split('```')[0] as string
  const folder = t.testdir({ 'keys.pem': '', 'client-secret': '' })
  const built = async (part: string, kind: string) => {
    const here = text.replaceAll('../leasehold', relative(folder, ROOT)).replace('gateway/ingress', `gateway/${part}`)
    writeFileSync(join(folder, 'kustomization.yaml'), here)
    const { stdout } = await run('kubectl', ['kustomize', folder])
    return parseDocuments(stdout, part).flatMap(({ value }: any) => (value.kind === kind ? value.spec : []))
  }
  const host = '*.dev.example.com'
  t.match(await built('ingress', 'Ingress'), [{ rules: [{ host }], tls: [{ hosts: [host] }] }])
  t.match(await built('http-route', 'HTTPRoute'), [{ hostnames: [host] }])
})
