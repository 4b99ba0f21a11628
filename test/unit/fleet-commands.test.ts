import fc from 'fast-check'
import t from 'tap'
import {
  EXECUTOR,
  FIELD_MANAGER,
  FLEET_TENANT_LABEL,
  FleetTenant,
  fleetHooks,
  TAKEOVER_POLICY,
  USAGE_CLAIM,
} from '../../hooks/fleet/index.ts'
import packageJson from '../../package.json' with { type: 'json' }
import { balanceOf, fleetOf } from '../../src/client/fleet/balance.ts'
import { proposeMoves } from '../../src/client/fleet/rebalance.ts'
import { fleetTenant, healthyMember as member } from '../support/fleet.ts'
import { overlay } from '../support/overlays.ts'
import { leasehold, needs, ROOT } from '../support/programs.ts'

const OPTIONS = { drain: [], tolerance: 10, limit: 1000 }
const tenantsOn = (cluster: string, count: number, spec: object = {}, stem = cluster): any[] =>
  Array.from({ length: count }, (_, index) => ({
    ...FleetTenant.read(fleetTenant(`${stem}-${index}`, spec)),
    status: { cluster },
  }))
const sized = (name: string, tenants: number, spec: object = {}) => member(name, { limits: { tenants }, ...spec })
const moves = (members: any[], tenants: any[], options: object = {}) =>
  proposeMoves(fleetOf(members, tenants, []), { ...OPTIONS, ...options })
const routes = (...args: Parameters<typeof moves>) =>
  moves(...args).map(({ tenant, to }) => `${tenant.metadata.name}>${to}`)

t.test('rebalance', async (t) => {
  const pair = [sized('a', 10), sized('b', 10)]
  t.same(routes(pair, [...tenantsOn('a', 2, { priority: 1 }, 'vip'), ...tenantsOn('a', 2)]), ['a-0>b', 'a-1>b'])
  t.same(routes(pair, tenantsOn('a', 8), { limit: 1 }), ['a-0>b'])
  t.same(routes(pair, [...tenantsOn('a', 2, { cluster: 'b' }, 'moving'), ...tenantsOn('a', 2)]), [])
  t.same(routes([sized('a', 10, { priority: 1 }), sized('b', 10)], tenantsOn('a', 10)), [])
  t.same(routes([sized('a', 1, { priority: 1 }), sized('b', 10)], tenantsOn('a', 2)), ['a-0>b'])
  t.same(routes([sized('a', 10), sized('b', 1)], tenantsOn('a', 2), { drain: ['a'] }), ['a-0>b', 'a-1>undefined'])
  t.same(routes(pair, tenantsOn('gone', 1)), [])
  t.same(routes(pair, tenantsOn('gone', 1), { drain: ['gone'] }), ['gone-0>a'])
  t.throws(() => moves(pair, [], { drain: ['c'] }), /no member c/)
  const hot = member('a', { limits: { tenants: 100, memoryPercent: 80 } }, { memoryPercent: 80 })
  const cool = member('b', { limits: { tenants: 100, memoryPercent: 80 } }, { memoryPercent: 0 })
  t.equal(moves([hot, cool], tenantsOn('a', 4)).length, 2)
})

t.test('a tenant weighs more on a smaller member', async (t) => {
  const withMemory = (name: string, memory: number, memoryPercent: number) => {
    const made = member(name, { limits: { tenants: 1000, memoryPercent: 80 } }, { memoryPercent })
    return { ...made, status: { ...made.status, allocatable: { memory } } }
  }
  // Each tenant uses 10: a hundredth of the large member, and a tenth of the small one.
  const unequal = [withMemory('large', 1000, 60), withMemory('small', 100, 0)]
  const made = (options: object) => moves(unequal, tenantsOn('large', 60), options).filter(({ to }) => to).length
  t.same([made({ drain: ['large'] }), made({})], [8, 5])
})

t.test('any fleet: moves go only to open members, overfill none, and move nobody twice', async (t) => {
  const shapes = fc.array(fc.record({ limit: fc.nat(30), used: fc.nat(30), cordoned: fc.boolean() }), { maxLength: 6 })
  const property = fc.property(shapes, (all) => {
    const members = all.map(({ limit, cordoned }, index) => sized(`m${index}`, limit, { cordoned }))
    const made = moves(
      members,
      all.flatMap(({ used }, index) => tenantsOn(`m${index}`, used)),
    ).filter(({ to }) => to)
    const count = (end: string, index: number) => made.filter((move) => move[end] === `m${index}`).length
    return (
      new Set(made.map(({ tenant }) => tenant)).size === made.length &&
      all.every(
        ({ limit, used, cordoned }, index) =>
          count('to', index) === 0 || (!cordoned && used + count('to', index) - count('from', index) <= limit),
      )
    )
  })
  t.doesNotThrow(() => fc.assert(property, { seed: 9, numRuns: 200 }))
})

t.test('status counts exactly, and finds tenants whose member is gone', async (t) => {
  const balance = balanceOf(
    fleetOf(
      [member('a', { limits: { tenants: 8 } }, { tenants: 5 })],
      [...tenantsOn('a', 2), ...tenantsOn('b', 1)],
      [],
    ),
  )
  t.match(balance, {
    members: [{ usage: { tenants: 2 }, fullPercent: 25, room: 6 }],
    missingMembers: [{ name: 'b', tenants: 1 }],
  })
})

t.test('the components agree with the hooks', needs('kubectl'), async (t) => {
  const controllers = (await overlay('shared', ['fleet'])).filter(({ kind }) => kind === 'CompositeController')
  for (const { installName } of fleetHooks) {
    t.match(controllers.find(({ metadata }) => metadata.name === installName).spec.hooks.sync.webhook.url, /\.svc\//)
  }
  const onMember = await overlay('bundled', ['fleet-member'])
  const named = (kind: string, name: string) =>
    JSON.stringify(onMember.find((each) => each.kind === kind && each.metadata.name === name))
  t.match(
    named('ValidatingAdmissionPolicy', TAKEOVER_POLICY),
    new RegExp(`'${FIELD_MANAGER}'.*'${FLEET_TENANT_LABEL}'`),
  )
  t.match(named('ServiceAccount', EXECUTOR.name), EXECUTOR.namespace)
  t.match(named('ClusterRole', 'leasehold-usage'), USAGE_CLAIM)
  t.match(named('CronJob', 'leasehold-usage'), `localhost/leasehold:${packageJson.version}`)
})

t.test('the examples render', async (t) => {
  const files = ['members', 'fleet-tenant'].map((name) => `${ROOT}manifests/examples/fleet/${name}.yaml`)
  t.match(await leasehold(['render', ...files]), { code: 0, stdout: /kind: TenantPlacement/ })
  const input = JSON.stringify(fleetTenant('x', { template: { spec: { deletionPolicy: 'Delete' } } }))
  t.match(await leasehold(['render', '-'], { input }), { code: 1, stderr: /deletionPolicy: unknown field/ })
})
