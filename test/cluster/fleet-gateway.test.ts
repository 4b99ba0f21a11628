import t from 'tap'
import { FleetTenant, MemberCluster, REGION_LABEL } from '../../hooks/fleet/index.ts'
import { Tenant } from '../../hooks/tenant/index.ts'
import { personalTenantName } from '../../hooks/tier/index.ts'
import {
  fleetTenant,
  kubeconfigOf,
  memberCluster,
  needsOcm,
  register,
  shipped,
  startHub,
  startMember,
  startWorkAgent,
} from '../support/fleet.ts'
import { HOME, Person, startProvider, startReplica } from '../support/gateway.ts'
import { overlay } from '../support/overlays.ts'
import { until } from '../support/programs.ts'

const PEOPLE = {
  'new@example.com': ['developers', 'region:eu'],
  'far@example.com': ['developers', 'region:ap'],
  'both@example.com': ['developers', 'students', 'region:eu'],
  'team@example.com': ['team'],
  'nobody@example.com': [],
}
const LINK = '/new?repo=https%3A%2F%2Fgit.example.com%2Fapp&name=a+b'
const gatewayOf = (name: string) => `https://home.${name}.example.com`
const NAVIGATION = { headers: { 'sec-fetch-mode': 'navigate', 'sec-fetch-dest': 'document', 'sec-fetch-site': 'none' } }
const linksOn = (body: string) =>
  [...body.matchAll(/href="(https:[^"]*)"/g)].map(([, url]) => url.replaceAll('&#38;', '&'))

t.test("the hub's gateway", needsOcm('ocm-work'), async (t) => {
  const provider = await startProvider(PEOPLE)
  const [hub, west] = await Promise.all([startHub({ apiServerFlags: [provider.apiServerFlag] }), startMember()])
  const installed = await overlay('bundled', ['fleet', 'gateway', 'fleet/gateway'])
  const ofGateway = installed.filter(({ metadata }) => /^leasehold-(gateway|sessions)$/.test(metadata.name))
  t.ok(ofGateway.find(({ kind }) => kind === 'Deployment').spec.template.spec.containers[0].args.includes('--hub'))
  const offer = (group: string, tier: string) =>
    JSON.parse(
      JSON.stringify(shipped('examples/fleet/newcomers.yaml'))
        .replace(/"newcomers"/g, `"${group}"`)
        .replace('"Group","name":"developers"', `"Group","name":"oidc:${group}"`)
        .replace('"default"', `"${tier}"`),
    )
  await Promise.all([register(hub, 'east'), register(hub, 'west')])
  await hub.apply(
    ...ofGateway.filter(({ kind }) => /Role|ServiceAccount|Namespace/.test(kind)),
    ...offer('developers', 'default'),
    ...offer('students', 'small'),
    memberCluster('east', { priority: 1, gatewayUrl: gatewayOf('east') }, { [REGION_LABEL]: 'us' }),
    memberCluster('west', { gatewayUrl: `${gatewayOf('west')}/` }, { [REGION_LABEL]: 'eu' }),
  )
  const agent = await startWorkAgent(hub, west, 'west')
  const account = await kubeconfigOf(hub, 'leasehold-gateway', 'leasehold-system')
  const gateway = await startReplica(provider, account, { flags: ['--hub'] })
  t.teardown(() => Promise.all([gateway, agent, hub, west, provider].map((each) => each.stop())))
  await Promise.all(['east', 'west'].map((name) => hub.reaches(MemberCluster, { name })))

  const person = (name: string) => new Person(`${name}@example.com`, provider, gateway.port)
  const ownOf = ({ email }: Person) => ({ name: personalTenantName(email) })
  const sentTo = async (who: Person, path: string) => (await who.ask(path, NAVIGATION)).headers.location
  const pageWith = (who: Person, pattern: RegExp) =>
    until(String(pattern), async () => {
      const { body } = await who.ask(LINK, NAVIGATION)
      return pattern.test(body) && body
    })
  const newcomer = person('new')

  await t.test('a newcomer is placed in their region on the way, and arrives with path and query', async (t) => {
    t.match(await newcomer.visit(LINK), { url: HOME + LINK, headers: { refresh: '1' }, body: /Setting up your own/ })
    t.equal(await until('the redirect', () => sentTo(newcomer, LINK)), gatewayOf('west') + LINK)
    t.same((await west.reaches(Tenant, ownOf(newcomer))).spec.members, [
      { kind: 'User', name: newcomer.email, role: 'owner' },
    ])
    t.equal(
      new URL(await sentTo(newcomer, `${HOME}//other.example.com/?to=https://other.example.com`)).origin,
      gatewayOf('west'),
    )
    t.match(await person('new').ask(LINK, NAVIGATION), { headers: { location: new RegExp(`^${provider.issuer}`) } })
  })

  await t.test('someone whose region has no member waits, and someone with no tenant is told so', async (t) => {
    const far = person('far')
    await far.visit('/')
    t.same(linksOn(await pageWith(far, /has no cluster yet.*east, west: not selected/)), [])
    t.match(await person('nobody').visit('/'), { status: 200, body: /You belong to no tenant/ })
  })

  await t.test('someone with several Tiers chooses one of them', async (t) => {
    const both = person('both')
    t.match((await both.visit(LINK)).body, /value="default".*value="small"/)
    t.match(await both.ask('/fleet/join', { form: { tier: 'gold' } }), { body: /offers no personal tenant/ })
    t.equal(
      (await both.ask('/fleet/join', { form: { tier: 'default', next: LINK } })).headers.refresh,
      `0; url=${LINK}`,
    )
    t.equal((await hub.reaches(FleetTenant, ownOf(both))).status.cluster, 'west')
  })

  await t.test('several clusters give a choice, healthy ones first', async (t) => {
    const template = { spec: { members: [{ kind: 'Group', name: 'oidc:team' }] } }
    const team = person('team')
    await team.visit('/')
    await hub.apply(...['east', 'west'].map((cluster) => fleetTenant(`on-${cluster}`, { cluster, template })))
    const links = ['east', 'west'].map((name) => gatewayOf(name) + LINK)
    t.same(linksOn(await pageWith(team, /href="https:..home\.east[\s\S]*href="https:..home\.west/)), links)
    await register(hub, 'east', 'Unknown')
    t.same(linksOn(await pageWith(team, /May be down/)), links.toReversed())
    await hub.client.delete(MemberCluster, { name: 'east' })
    t.same(linksOn(await pageWith(team, /No gateway is listed/)), links.slice(1))
  })

  await t.test('a person can create nothing but their own plain FleetTenant', async (t) => {
    const email = 'dev@example.com'
    const members = [{ kind: 'User', name: email, role: 'owner' }]
    const create = (spec: object, tenantSpec: object = {}, name = personalTenantName(email)) =>
      hub
        .as(email, ['oidc:developers'])
        .create(FleetTenant, fleetTenant(name, { template: { spec: { members, ...tenantSpec } }, ...spec }), {
          dryRun: true,
        })
    await t.resolves(create({}))
    await t.rejects(create({}, {}, 'payments'), /must be named/)
    await t.rejects(create({}, { members: [...members, { kind: 'Group', name: 'team' }] }), /only member must be you/)
    const specs = [{ priority: 1 }, { cluster: 'west' }, { clusterSelector: { matchLabels: { gpu: 'true' } } }]
    for (const spec of specs) await t.rejects(create(spec), /you may set only/)
    for (const spec of [{ quota: { pods: 999 } }, { enforcement: 'Audit' }, { namespaces: [{ name: 'default' }] }]) {
      await t.rejects(create({}, spec), /you may set only/)
    }
  })

  await t.test('a member keeps working without the hub', async (t) => {
    await hub.stop()
    const { name } = ownOf(newcomer)
    await west.kubectl(['delete', 'rolebindings', '--all', '-n', name, '--wait=false'])
    const create = ['create', 'configmap', 'notes', '-n', name, '--as', newcomer.email]
    await t.resolves(until('access', async () => (await west.kubectl(create)).code === 0))
  })
})
