import fc from 'fast-check'
import { findCondition, parseQuantity, render, sync } from 'leasehold/sdk'
import t from 'tap'
import { tenantHook } from '../../hooks/tenant/index.ts'
import { NOW, requestFor } from '../support/requests.ts'
import { tenant, tier } from '../support/tenants.ts'

const NAMES = ['a', 'b', 'c']
const sum = (amounts: number[]) => amounts.reduce((total, amount) => total + amount, 0)
const pods = (amounts: any) => Number(parseQuantity(amounts?.pods ?? 0).milli / 1000n)

/**
 * Quotas as histories of versions. The hook sees any version at or after the last one that it saw, each quota on its
 * own. A response's writes land in any order, with no check of what they overwrite, and members act between any two.
 */
class World {
  generation = 1
  tierGeneration = 1
  budget: number
  /** A cut cannot evict pods, and takes time to be written. Until the next rest, the larger amount is the promise. */
  promised: number
  listed: { name: string; quota?: object }[]
  readonly namespaces = new Map<string, any>()
  readonly quotas = new Map<string, { versions: any[]; seen: number }>()
  pending: any[] = []

  constructor(budget: number, listed) {
    this.budget = budget
    this.promised = budget
    this.listed = listed
  }

  latest = (name: string) => this.quotas.get(name)?.versions.at(-1)
  each = (read: (quota: any) => number) => NAMES.map((name) => read(this.latest(name)))

  store(name: string, changes: object) {
    const history = this.quotas.get(name) ?? { versions: [undefined], seen: 0 }
    this.quotas.set(name, history)
    const quota = { ...this.latest(name), ...changes }
    const at = (version: number) => ({ ...quota, metadata: { ...quota.metadata, resourceVersion: `${version}` } })
    // As in the API server, a write that changes nothing makes no version.
    const unchanged = JSON.stringify(at(history.versions.length - 1)) === JSON.stringify(this.latest(name))
    if (!unchanged) history.versions.push(at(history.versions.length))
  }

  sync() {
    while (this.pending.length > 0) this.write(0)
    const quotas = [...this.quotas.values()].flatMap(({ versions, seen }) => versions[seen] ?? [])
    const parent = tenant('t', { members: [], namespaces: this.listed }, { generation: this.generation })
    const related = {
      ...tier('default', { quota: { pods: this.budget } }),
      metadata: { name: 'default', generation: this.tierGeneration },
    }
    const { response, thrown } = sync(
      tenantHook,
      requestFor(tenantHook, parent, [...this.namespaces.values(), ...quotas], [related]),
      NOW,
    )
    if (thrown) throw thrown
    for (const child of response.children)
      if (child.kind === 'Namespace') this.namespaces.set(child.metadata.name, child)
    this.pending = response.children.filter((child) => child.kind === 'ResourceQuota')
  }

  write(choice: number) {
    const [quota] = this.pending.splice(choice % Math.max(1, this.pending.length), 1)
    if (quota) this.store(quota.metadata.namespace, quota)
    this.check()
  }

  observe(name: string, steps: number) {
    const history = this.quotas.get(name)
    if (history) history.seen = Math.min(history.versions.length - 1, history.seen + steps)
  }

  /** The quota controller's turn. */
  enforce(name: string) {
    const quota = this.latest(name)
    if (quota) this.store(name, { status: { hard: quota.spec.hard, used: quota.status?.used } })
  }

  use(name: string, change: number) {
    const status = this.latest(name)?.status
    const used = pods(status?.used)
    const room = Math.max(0, pods(status?.hard) - used)
    if (status) this.store(name, { status: { ...status, used: { pods: Math.max(0, used + Math.min(change, room)) } } })
  }

  /** What members could reach if they took all that any quota offers, now or once the quota controller has run. */
  reachable = () =>
    sum(this.each((quota) => Math.max(pods(quota?.spec.hard), pods(quota?.status?.hard), pods(quota?.status?.used))))

  check() {
    if (this.reachable() > this.promised)
      throw new Error(`${this.reachable()} pods are within reach, of ${this.promised}`)
  }

  rest() {
    for (let round = 0; round < 8; round++) {
      this.sync()
      while (this.pending.length > 0) this.write(0)
      for (const name of NAMES) {
        this.enforce(name)
        this.observe(name, Number.POSITIVE_INFINITY)
      }
    }
    const versions = () => sum([...this.quotas.values()].map((history) => history.versions.length))
    const before = versions()
    this.sync()
    while (this.pending.length > 0) this.write(0)
    if (versions() > before) throw new Error('it still writes at rest')
    this.promised = Math.max(this.budget, sum(this.each((quota) => pods(quota?.status?.used))))
    this.check()
  }
}

const name = fc.constantFrom(...NAMES)
const budget = fc.integer({ min: 0, max: 12 })
const listing = fc.uniqueArray(
  fc.record({ name, quota: fc.option(fc.record({ pods: budget }), { nil: undefined, freq: 2 }) }),
  {
    selector: (entry) => entry.name,
    minLength: 1,
  },
)
const step = fc.oneof(
  { weight: 8, arbitrary: fc.tuple(fc.constant('sync')) },
  { weight: 3, arbitrary: fc.tuple(fc.constant('write'), fc.nat(2)) },
  { weight: 12, arbitrary: fc.tuple(fc.constant('observe'), name, fc.constantFrom(1, 1, 2, 3, 99)) },
  { weight: 5, arbitrary: fc.tuple(fc.constant('enforce'), name) },
  { weight: 3, arbitrary: fc.tuple(fc.constant('use'), name, fc.integer({ min: -6, max: 12 })) },
  { weight: 3, arbitrary: fc.tuple(fc.constant('list'), listing) },
  { weight: 1, arbitrary: fc.tuple(fc.constant('rebudget'), budget) },
  { weight: 1, arbitrary: fc.tuple(fc.constant('rest')) },
)

function play(world: World, [action, ...args]: any[]) {
  if (action === 'list') {
    world.listed = args[0]
    world.generation++
  } else if (action === 'rebudget') {
    world.budget = args[0]
    world.promised = Math.max(world.promised, world.budget)
    world.tierGeneration++
  } else world[action](...args)
  world.check()
}

t.test('no edits, use, staleness or order of writes let a tenant pass its budget', async (t) => {
  let contested = 0
  const property = fc.property(
    budget,
    listing,
    fc.array(step, { minLength: 60, maxLength: 120 }),
    (first, listed, steps) => {
      const world = new World(first, listed)
      for (const next of steps) play(world, next)
      world.rest()
      if (world.each((quota) => pods(quota?.status?.used)).filter(Boolean).length > 1) contested++
    },
  )
  fc.assert(property, { seed: 1, numRuns: Number(process.env.LEASEHOLD_RUNS ?? 300) })
  t.ok(contested > 20, `the runs include tenants that used several slices (${contested})`)
})

t.test('a shrink that was undone unseen frees nothing', async (t) => {
  const split = (a: number) => [{ name: 'a', quota: { pods: a } }, { name: 'b' }]
  const world = new World(12, split(12))
  world.rest()
  const written = [['sync'], ['write', 0], ['write', 0], ['enforce', 'a']]
  const steps = [
    ...[['list', split(2)], ...written],
    ...[['list', split(12)], ...written, ['use', 'a', 12]],
    ...[['list', split(2)], ...written],
    // The hook sees `a` as it was after the first shrink, and `b` as it is.
    ...[['observe', 'a', 2], ['observe', 'b', 99], ...written],
  ]
  for (const next of steps) play(world, next)
  t.equal(world.latest('b').spec.hard.pods, '0')
})

t.test('once use has gone, every listed namespace reaches its slice', async (t) => {
  const world = new World(12, [{ name: 'a' }])
  const hard = () => world.each((quota) => pods(quota?.status?.hard))
  world.rest()
  world.use('a', 9)
  play(world, ['list', [{ name: 'a' }, { name: 'b' }]])
  world.rest()
  t.same(hard(), [6, 3, 0], 'what is in use stays charged')
  world.use('a', -9)
  world.rest()
  t.same(hard(), [6, 6, 0])
  play(world, ['list', [{ name: 'b' }]])
  world.rest()
  t.same(hard(), [6, 6, 0], 'an unlisted namespace keeps its slice')
  play(world, ['list', [{ name: 'a', quota: { pods: 1 } }, { name: 'b' }, { name: 'c' }]])
  world.rest()
  t.same(hard(), [1, 6, 5])
  play(world, ['list', [{ name: 'b' }, { name: 'c' }]])
  play(world, ['rebudget', 21])
  world.rest()
  t.same(hard(), [1, 10, 10], 'the listed ones share all that is not retained')
  play(world, ['rebudget', 3])
  world.rest()
  t.same(hard(), [1, 1, 1])
})

t.test('slices are whole, canonical and add up to the budget', async (t) => {
  const namespaces = [{ name: 'a', quota: { cpu: '0.5', 'count/jobs.batch': 2 } }, { name: 'b' }, { name: 'c' }]
  const { children, status } = render(
    tenantHook,
    tenant('t', { namespaces, quota: { cpu: 2, memory: '1Gi', pods: 10 } }),
    { now: NOW },
  )
  const slices = (resource: string) =>
    children.filter(({ kind }) => kind === 'ResourceQuota').map((quota: any) => quota.spec.hard[resource])
  t.equal(findCondition(status, 'Ready')?.status, 'True')
  t.same(slices('requests.cpu'), ['500m', '750m', '750m'])
  t.same(slices('requests.memory'), ['342Mi', '341Mi', '341Mi'])
  t.same(slices('pods'), ['4', '3', '3'])
  t.same(slices('requests.nvidia.com/gpu'), ['0', '0', '0'])
  t.same(slices('count/jobs.batch'), ['2', undefined, undefined])
})
