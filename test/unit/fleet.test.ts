import fc from 'fast-check'
import { checkHook, customize, KEEPER_NAME, sync, typeOf } from 'leasehold/sdk'
import t from 'tap'
import {
  choose,
  fleetTenantHook,
  ManagedCluster,
  memberClusterHook,
  roomFor,
  selects,
  TenantPlacement,
  tenantPlacementHook,
} from '../../hooks/fleet/index.ts'
import { publishedCount } from '../../hooks/fleet/member/usage.ts'
import { fleetTenant, healthyMember as member, memberCluster } from '../support/fleet.ts'
import { find, NOW, names, requestFor, stored } from '../support/requests.ts'

const SEEDED = { seed: 9, numRuns: 200 }
const anyone = { priority: 0 }
const run = (hook: any, parent: any, children: any[] = [], related: any[] = []): any =>
  sync(hook, requestFor(hook, parent, children, related), NOW).response
const reasonOf = (response: any) => response.status.conditions[0].reason

t.test('selectors read as they do in Kubernetes', async (t) => {
  const holds = (operator: any, labels: any, values?: string[]) =>
    selects({ priority: 0, clusterSelector: { matchExpressions: [{ key: 'constructor', operator, values }] } }, labels)
  const verdicts = (labels: object) => [
    holds('In', labels, ['a']),
    holds('NotIn', labels, ['a']),
    holds('Exists', labels),
    holds('DoesNotExist', labels),
  ]
  t.same(verdicts({ constructor: 'a' }), [true, false, true, false])
  t.same(verdicts({ constructor: 'b' }), [false, true, true, false])
  t.same(verdicts({}), [false, true, false, true])
})

t.test('room is what the nearest limit leaves', async (t) => {
  const limits = { tenants: 100, memoryPercent: 80 }
  const reserved = member('a', { limits: { tenants: 100 }, reserve: { percent: 25, priority: 10 } }, { tenants: 75 })
  t.equal(roomFor(anyone, member('a', { limits }, { tenants: 50, memoryPercent: 8 })), 50)
  t.equal(roomFor(anyone, member('a', { limits }, { tenants: 50, memoryPercent: 60 })), 25)
  t.equal(roomFor(anyone, member('a', { limits }, { memoryPercent: 80 })), 'full (limits.memoryPercent)')
  t.equal(roomFor(anyone, member('a', { limits })), 'no usage known for limits.memoryPercent')
  t.equal(roomFor(anyone, member('a', { limits: { tenants: 0 } })), 'full (limits.tenants)')
  t.same([roomFor({ priority: 9 }, reserved), roomFor({ priority: 10 }, reserved)], ['reserved for priority 10', 25])
  const named = { priority: 0, cluster: 'a' }
  t.equal(roomFor(named, member('a', { limits, cordoned: true }, { memoryPercent: 99 })), 100)
  t.equal(roomFor(named, member('a', { limits }, { tenants: 100 })), 'full (limits.tenants)')
})

t.test('the reason names what was passed over', async (t) => {
  const members = [member('a', { priority: 1, cordoned: true }), member('b'), member('c', { priority: -1 })]
  t.same(choose('x', anyone, members), {
    cluster: 'b',
    reason: 'the only member that fitted at priority 0. Passed over: a: cordoned; c: lower priority',
  })
  t.same(choose('x', anyone, []), { reason: 'there is no MemberCluster' })
})

const fleets = fc
  .array(
    fc.record({ limit: fc.nat(50), used: fc.nat(50), priority: fc.nat(2), cordoned: fc.boolean(), up: fc.boolean() }),
    { maxLength: 12 },
  )
  .map((all) =>
    all.map(({ limit, used, priority, cordoned, up }, index) => {
      const one = member(`m${index}`, { limits: { tenants: limit }, priority, cordoned }, { tenants: used })
      return up ? one : { ...one, status: { ...one.status, health: 'Unreachable' } }
    }),
  )

t.test('any fleet: the choice is an open member of the best priority, whatever the order or the losers', async (t) => {
  const property = fc.property(fleets, fc.string(), (members, name) => {
    const open = members.filter(
      ({ spec, status }) => !spec.cordoned && status.health === 'Healthy' && status.usage.tenants < spec.limits.tenants,
    )
    const choice = choose(name, anyone, members)
    const chosen = open.find(({ metadata }) => metadata.name === choice.cluster)
    if (open.length === 0) return choice.cluster === undefined
    const fewer = members.filter((each, index) => each === chosen || index % 2)
    return (
      open.every(({ spec }) => spec.priority <= chosen.spec.priority) &&
      JSON.stringify(choose(name, anyone, [...members].reverse())) === JSON.stringify(choice) &&
      choose(name, anyone, fewer).cluster === choice.cluster
    )
  })
  t.doesNotThrow(() => fc.assert(property, SEEDED))
})

t.test('a burst on stale counts spreads in proportion to free capacity', async (t) => {
  const free = [100, 300, 600, 1000]
  const members = free.map((room, index) =>
    member(`m${index}`, { limits: { tenants: 2000 } }, { tenants: 2000 - room }),
  )
  const chosen = Array.from({ length: 4000 }, (_, index) => choose(`team-${index}`, anyone, members).cluster)
  for (const [index, room] of free.entries()) {
    const [share, got] = [room / 2000, chosen.filter((cluster) => cluster === `m${index}`).length]
    t.ok(Math.abs(got - 4000 * share) < 3 * Math.sqrt(4000 * share * (1 - share)), `${got} for room ${room}`)
  }
})

t.test('a count is published seldom, and exactly near empty and full', async (t) => {
  const seen: number[] = []
  for (let count = 0; count <= 10_000; count++) seen.push(publishedCount(count, seen.at(-1), 10_000))
  t.ok(new Set(seen).size < 300)
  t.ok(seen.every((published, count) => (count - published) * 20 <= Math.min(count, 10_000 - count)))
})

t.test("a MemberCluster's health and usage come from OCM", async (t) => {
  const statusWith = (available: string, value: string, taints?: object[]) =>
    run(
      memberClusterHook,
      memberCluster('a'),
      [],
      [
        {
          ...typeOf(ManagedCluster),
          metadata: { name: 'a' },
          spec: { hubAcceptsClient: true, taints },
          status: {
            conditions: [{ type: 'ManagedClusterConditionAvailable', status: available }],
            allocatable: { cpu: '8', memory: '4194304Ki' },
            clusterClaims: [{ name: 'usage.leasehold.dev', value }],
          },
        },
      ],
    ).status
  t.same(statusWith('True', 'namespaces=12&cpu=2&memory=3Gi').usage, {
    namespaces: 12,
    cpuPercent: 25,
    memoryPercent: 75,
  })
  t.same(statusWith('True', '').allocatable, { cpu: 8, memory: 2 ** 32 })
  t.same(statusWith('True', 'cpu=-1&memory=%').usage, {})
  t.same(
    ['True', 'False', 'Unknown'].map((status) => statusWith(status, '').health),
    ['Healthy', 'Unavailable', 'Unreachable'],
  )
  t.same(
    statusWith('True', '', [
      { key: 'a', effect: 'NoSelect' },
      { key: 'b', effect: 'PreferNoSelect' },
    ]).taints,
    ['a'],
  )
  t.match(run(memberClusterHook, memberCluster('a')), { status: { health: 'NotJoined' }, children: { length: 0 } })
})

const home = { cluster: 'a', reason: 'because' }
const placement = (spec: object, more: object = {}) => ({
  ...typeOf(TenantPlacement),
  metadata: { name: 'x' },
  spec,
  ...more,
})
const observe = (response: any) => response.children.map((child) => stored(tenantPlacementHook, child))

/** The children as they are once the agent has applied each work and reported a Ready Tenant. */
function reported(response: any, feedback: object = {}) {
  return observe(response).map((child) => {
    if (child.kind !== 'ManifestWork') return child
    const revision = child.spec.workload.manifests[0].metadata.annotations['leasehold.dev/fleet-revision']
    const values = Object.entries({
      revision,
      generation: 1,
      observedGeneration: 1,
      ready: 'True',
      reason: 'Ready',
      ...feedback,
    })
    const conditions = [{ type: 'Applied', status: 'True', observedGeneration: 1 }]
    const statusFeedback = { values: values.map(([name, string]) => ({ name, fieldValue: { string } })) }
    const status = { conditions, resourceStatus: { manifests: [{ conditions, statusFeedback }] } }
    return { ...child, metadata: { ...child.metadata, generation: 1 }, status }
  })
}

t.test('only a tenant that seeks a member is related to any', async (t) => {
  const related = (hook: any, parent: any) =>
    customize(hook, parent).relatedResources.filter(({ resource }) => !/^(validating|priority)/.test(resource))
  t.match(related(tenantPlacementHook, placement({})), [{ resource: 'memberclusters', names: undefined }])
  t.match(related(tenantPlacementHook, placement({ home, cluster: 'b' })), [{ names: ['b'] }])
  t.same(related(tenantPlacementHook, placement({ home })), [])
  t.same(related(fleetTenantHook, fleetTenant('x')), [])
})

t.test('nothing is delivered before the home is recorded, and a second Seat is given back', async (t) => {
  const seats = ['a', 'b'].flatMap((name) => observe(run(tenantPlacementHook, placement({}), [], [member(name)])))
  const response = run(tenantPlacementHook, placement({}), seats, [member('a'), member('b')])
  t.same([names(response.children), response.status.offer.cluster], [['Seat a x'], 'a'])
  const unselected = placement({ clusterSelector: { matchLabels: { a: 'b' } } })
  t.match(run(tenantPlacementHook, unselected, seats, [member('a')]), { children: { length: 0 } })
})

t.test(
  'any fleet and any constraints: a placed tenant is delivered to its home alone, and orphaned there',
  async (t) => {
    const constraints = fc.record(
      {
        priority: fc.integer(),
        clusterSelector: fc.constant({ matchLabels: { a: 'b' } }),
        cluster: fc.constantFrom('m0', 'm1', 'a'),
      },
      { requiredKeys: [] },
    )
    const property = fc.property(fleets, constraints, fc.boolean(), (members, spec, inSpec) => {
      const parent = inSpec ? placement({ ...spec, home }) : placement(spec, { status: { home } })
      const works = run(tenantPlacementHook, parent, [], members).children.filter(({ kind }) => kind === 'ManifestWork')
      return (
        works.map(({ metadata, spec }) => `${metadata.namespace} ${spec.deleteOption.propagationPolicy}`).join() ===
        'a Orphan'
      )
    })
    t.doesNotThrow(() => fc.assert(property, SEEDED))
  },
)

t.test('a report on an older form of the Tenant is not taken for Ready', async (t) => {
  const parent = placement({ home })
  const reasonAfter = (feedback: object) =>
    reasonOf(run(tenantPlacementHook, parent, reported(run(tenantPlacementHook, parent), feedback)))
  t.same([{}, { revision: 'old' }, { generation: 2 }].map(reasonAfter), [
    'Ready',
    'WaitingForMember',
    'WaitingForMember',
  ])
})

t.test('a former member serves, and hears of edits, until the new one is Ready', async (t) => {
  const old = reported(run(tenantPlacementHook, placement({ home })))
  const moved = placement({
    home: { ...home, cluster: 'b' },
    template: '{"spec":{"frozen":true,"deletionPolicy":"Delete"}}',
  })
  const first = run(tenantPlacementHook, moved, old)
  t.match(find(first.children, 'ManifestWork', 'a').spec, {
    deleteOption: { propagationPolicy: 'Orphan' },
    workload: { manifests: [{ spec: { frozen: true, deletionPolicy: 'Retain' } }] },
  })
  const second = run(tenantPlacementHook, moved, reported(first))
  t.match(find(second.children, 'ManifestWork', 'a').spec, {
    deleteOption: { propagationPolicy: 'Foreground' },
    workload: { manifests: [{ spec: { members: { length: 0 }, deletionPolicy: 'Retain' } }] },
  })
  t.ok(find(run(tenantPlacementHook, moved, observe(second)).children, 'ManifestWork', 'a'), 'kept until applied')
  t.same(names(run(tenantPlacementHook, moved, reported(second)).children), ['ManifestWork b leasehold-x', 'Seat b x'])
})

t.test('a tenant that cannot move still gets edits', async (t) => {
  const children = reported(run(tenantPlacementHook, placement({ home })))
  const edited = placement({ home, cluster: 'absent', template: '{"spec":{"frozen":true}}' })
  const response = run(tenantPlacementHook, edited, children)
  t.equal(reasonOf(response), 'CannotMove')
  t.equal(find(response.children, 'ManifestWork', 'a').spec.workload.manifests[0].spec.frozen, true)
})

t.test('a deleted tenant is withdrawn even if its work was lost, and a restored one is not', async (t) => {
  const metadata = { name: 'x', ownerReferences: [{ kind: 'PriorityClass', name: KEEPER_NAME }] }
  let response: any = { children: [] }
  const steps = [0, 1, 2, 3, 4].map(() => {
    response = run(tenantPlacementHook, placement({ home }, { metadata, status: response.status }), reported(response))
    return `${reasonOf(response)} ${response.children.map(({ spec }) => spec.deleteOption.propagationPolicy)}`.trim()
  })
  t.same(steps, ['Withdrawing Foreground', 'Withdrawing Foreground', 'Withdrawing', 'Withdrawn', 'Withdrawn'])
  t.equal(
    find(run(tenantPlacementHook, placement({ home })).children, 'ManifestWork').spec.deleteOption.propagationPolicy,
    'Orphan',
  )
})

t.test('a FleetTenant records an offer only when it has no home, or asks for that member', async (t) => {
  const homeAfter = (spec: object, recorded: object, status?: object) => {
    const record = { ...placement(recorded, { status: { offer: { ...home, cluster: 'b' } } }) }
    record.metadata = { name: 'x', labels: { [fleetTenantHook.label]: 'x' } } as any
    return run(fleetTenantHook, { ...fleetTenant('x', spec), status }, [record]).children[0].spec.home?.cluster
  }
  t.same(
    [
      homeAfter({}, {}),
      homeAfter({}, { home }),
      homeAfter({ cluster: 'b' }, { home }),
      homeAfter({ cluster: 'c' }, { home }),
    ],
    ['b', 'a', 'b', 'a'],
  )
  t.same([homeAfter({}, {}, { cluster: 'c' }), homeAfter({}, { home }, { cluster: 'c' })], ['c', 'a'])
})

t.test('the hooks are pure and come to rest', async (t) => {
  const managed = { ...typeOf(ManagedCluster), metadata: { name: 'a' }, spec: { hubAcceptsClient: true } }
  t.same(checkHook(memberClusterHook, memberCluster('a'), { now: NOW, related: [managed] }), [])
  t.same(checkHook(fleetTenantHook, fleetTenant('x'), { now: NOW }), [])
  t.same(checkHook(tenantPlacementHook, placement({}), { now: NOW, related: [member('a')] }), [])
})
