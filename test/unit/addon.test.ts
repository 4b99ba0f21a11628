import { finalize, type KubeObject, standIns, sync, toObjectMaps } from 'leasehold/sdk'
import t from 'tap'
import { addonHook, clusterAddonHook, PROGRESS_ANNOTATION, RESULT_ANNOTATION } from '../../hooks/addon/index.ts'
import { taskOf } from '../../hooks/addon/job.ts'
import { addon, clusterAddon, packageOf } from '../support/addons.ts'

const START = Date.parse('2030-01-01T00:00:00Z')
const digestOf = (digit: string) => `sha256:${digit.repeat(64)}`
const version = (number: string, more: object = {}) => ({
  version: number,
  chart: { repository: 'https://charts.example.com', name: 'chart', digest: digestOf('0') },
  ...more,
})
const needing = (name: string, range: string) => ({ dependencies: [{ package: name, version: range }] })
const installed = (object, release: object) => ({ ...object, status: { installed: { inputs: 'old', ...release } } })

function namespace(name: string, rules: Record<string, string> = { packages: '*' }, metadata: object = {}) {
  const annotations = Object.fromEntries(
    Object.entries(rules).map(([rule, list]) => [`rules.leasehold.dev/${rule}`, list]),
  )
  return {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name, labels: { 'leasehold.dev/tier': 'default' }, annotations, ...metadata },
  }
}

/** One add-on, synced by hand. `related` can be changed between steps. */
function scene(parent, ...related: any[]) {
  const hook = parent.kind === 'Addon' ? addonHook : clusterAddonHook
  let made = 0
  const self = {
    parent,
    related: related.some(({ kind }) => kind === 'Namespace')
      ? related
      : [...related, namespace('shop'), namespace('leasehold-addons')],
    children: [] as any[],
    now: START,
    response: undefined as any,
    get said() {
      const { reason, message } = parent.status.conditions[0]
      return `${reason}: ${message}`
    },
    get job() {
      return self.children.find((child) => child.kind === 'Job' && !child.status?.conditions)
    },
    get task(): any {
      return self.job && taskOf(self.job)
    },
    sync() {
      const policies = standIns(hook).filter(({ kind }) => kind !== 'AddonInstaller')
      const request = {
        parent,
        children: toObjectMaps(self.children),
        related: toObjectMaps([...policies, ...self.related]),
      }
      const answer = (parent.metadata.deletionTimestamp ? finalize : sync)(
        hook,
        structuredClone(request),
        new Date(self.now),
      )
      if (answer.outcome === 'error') throw answer.thrown
      self.response = JSON.parse(JSON.stringify(answer.response))
      parent.status = self.response.status
      const stored = (child: KubeObject) => self.children.find(({ metadata }) => metadata.name === child.metadata.name)
      const creationTimestamp = new Date(self.now++).toISOString()
      self.children = self.response.children.map(
        (child) => stored(child) ?? { ...child, metadata: { ...child.metadata, uid: `${made++}`, creationTimestamp } },
      )
      return self
    },
    /** Ends the running Job with this result. */
    answer(result?: object | string, type = 'Complete') {
      const { job } = self
      job.metadata.annotations = { [RESULT_ANNOTATION]: typeof result === 'string' ? result : JSON.stringify(result) }
      job.status = { conditions: [{ type, status: 'True', message: 'out of time' }] }
      return self.sync().sync()
    },
    start() {
      return self.sync().task?.step === 'prepare' ? self.answer() : self
    },
    planned(digit = '1', more: object = {}) {
      return self.answer({
        plan: { digest: digestOf(digit), summary: 'install it', seal: 'seal' },
        namespace: 'shop',
        ...more,
      })
    },
    install() {
      const { version, inputs } = self.task.moves.at(-1)
      return self.planned().answer({ installed: { version, inputs, plan: digestOf('1') } })
    },
  }
  return self
}

const moves = ({ task }) => task.moves.map((move) => `${move.package} ${move.version}`)
const deleted = (app) => {
  app.parent.metadata.deletionTimestamp = '2030-01-01T00:00:00Z'
  return app.sync()
}
const FROZEN = { labels: { 'leasehold.dev/tier': 'default', 'leasehold.dev/frozen': 'true' } }
const APP = packageOf('app', [version('1.0.0', { settable: ['server.size'] })])

t.test('an Addon is prepared, planned and applied, and then has no Job and no rights', async (t) => {
  const app = scene(addon('shop', 'app'), APP).sync()
  const grants = () =>
    app.children
      .filter(({ kind }) => kind === 'RoleBinding')
      .map(({ roleRef, subjects }) => `${subjects[0].name} ${roleRef.name}`)
  t.same([app.task.step, grants()], ['prepare', ['default leasehold-addon-prepare']])
  app.answer()
  t.same([app.task.step, grants()], ['plan', ['leasehold-installer leasehold-developer']])
  app.install()
  t.same([app.said, app.children], ['Ready: app 1.0.0 is installed', []])
  const settled = app.response
  app.now += 30 * 86_400_000
  t.same(app.sync().response, settled)
})

t.test('a manual plan waits for its own digest', async (t) => {
  const app = scene(addon('shop', 'app', { approval: 'Manual' }), APP)
    .start()
    .planned('1')
  t.same([app.said, app.children], [`AwaitingApproval: set spec.approvedPlan to ${digestOf('1')} to install it`, []])
  app.parent.spec = { ...app.parent.spec, approvedPlan: digestOf('1'), values: { server: { size: 2 } } }
  t.equal(app.sync().task.step, 'plan', 'other values need another plan')
  t.match(app.planned('2').said, /^StaleApproval/)
  app.parent.spec.approvedPlan = digestOf('2')
  t.match(app.sync().task, { step: 'apply', digest: digestOf('2'), seal: 'seal' })
})

t.test('an apply that has begun is seen through, and one that was cut off is settled', async (t) => {
  const app = scene(addon('shop', 'app'), APP).start().install()
  app.parent.spec.values = { server: { size: 2 } }
  const { job } = app.sync().planned()
  job.metadata.annotations = { [PROGRESS_ANNOTATION]: 'app 1.0.0 to be ready' }
  app.parent.spec.values = undefined
  t.equal(app.sync().job, job)
  t.match(app.said, /^Applying.*waiting for app 1.0.0 to be ready/)
  t.equal(app.answer(undefined, 'Failed').task.step, 'prepare', 'though the spec is what was installed before')
  t.equal(app.answer().task.step, 'plan')
})

t.test('a passing failure is retried ever more slowly, and a rolled-back version is not', async (t) => {
  const app = scene(addon('shop', 'app'), APP).start()
  const waits = [1, 2, 3].map(() => {
    const seconds = app.answer({ failure: { reason: 'ChartUnavailable', message: 'no' } }).response.resyncAfterSeconds
    app.now += seconds * 1000
    app.sync()
    return seconds
  })
  t.same(waits, [15, 30, 60])
  app.planned().answer({ failure: { reason: 'RolledBack', message: 'it crashed', final: true } })
  app.now += 365 * 86_400_000
  t.same([app.sync().said, app.job], ['RolledBack: it crashed', undefined])
  app.parent.metadata.annotations = { 'leasehold.dev/replan': '1' }
  t.equal(app.sync().task.step, 'plan')
})

t.test('a rollback is still reported once the dependency that its plan installed has appeared', async (t) => {
  const catalogue = [
    packageOf('app', [version('1.0.0', needing('store', '*'))]),
    packageOf('store', [version('1.0.0')]),
  ]
  const app = scene(addon('shop', 'app'), ...catalogue).start()
  t.same(moves(app), ['store 1.0.0', 'app 1.0.0'])
  app.planned().answer({ failure: { reason: 'RolledBack', message: 'it crashed', final: true } })
  app.related.push(installed(addon('shop', 'store'), { version: '1.0.0' }))
  t.same([app.sync().said, app.job], ['RolledBack: it crashed', undefined])
})

t.test('a result that is not one counts as a failure', async (t) => {
  for (const result of ['{', '{}', 'null', '{"plan":{"digest":"x"}}', `{"failure":{"reason":"a b","message":""}}`]) {
    t.match(scene(addon('shop', 'app'), APP).start().answer(result).said, /^JobFailed/, result)
  }
})

t.test('what an Addon may not have stalls it, by name', async (t) => {
  const said = (spec: object, ...more) => scene(addon('shop', 'app', spec), APP, ...more).sync().said
  t.match(
    said({ values: { image: 'x' } }),
    'ValueNotSettable: spec.values.image: app 1.0.0 lets an Addon set only server.size',
  )
  t.match(said({ values: { server: null } }), /^ValueNotSettable/)
  t.match(said({ values: { 'server.size': 1 } }), /^ValueNotSettable/)
  t.match(
    said({ valuesFrom: [{ secret: 's', key: 'k', path: 'image' }] }),
    /^ValueNotSettable: spec.valuesFrom\[0\].path/,
  )
  t.match(said({ package: 'other' }), /^PackageNotFound/)
  t.match(said({}, namespace('shop', { packages: 'other' })), /^Unsatisfiable.*not offered by this tenant's Tier/)
  t.match(said({}, namespace('shop', {}, { labels: {} })), /^NoTenant/)
  t.match(
    said({ package: 'operator' }, packageOf('operator', [version('1.0.0')], { scope: 'Cluster' })),
    /ClusterAddon/,
  )
  t.match(said({}, installed(addon('shop', 'first', { package: 'app' }), { version: '1.0.0' })), /^AlreadyInstalled/)
  t.match(said({}, namespace('shop', undefined, FROZEN)), /^Frozen/)
  const broken = [
    packageOf('broken', [{ version: 'x' }]),
    addon('shop', 'broken', { version: 7 }),
    addon('shop', 'odd', { version: 'what' }),
  ]
  t.match(said({}, ...broken), /^Preparing/, 'but bad neighbours do not')
})

t.test('neighbours move only when they must, and only with their own approval', async (t) => {
  const catalogue = [
    packageOf('app', [version('1.0.0', needing('store', '^1')), version('2.0.0', needing('store', '^2'))]),
    packageOf('store', [version('1.0.0'), version('1.5.0'), version('2.0.0')]),
  ]
  const store = installed(addon('shop', 'store', { approval: 'Manual' }), { version: '1.0.0' })
  t.same(moves(scene(addon('shop', 'app', { version: '^1' }), ...catalogue, store).start()), ['app 1.0.0'])
  t.match(scene(addon('shop', 'app'), ...catalogue, addon('shop', 'store')).start().said, /^WaitingForDependency/)

  const one = { version: '1.0.0', ...needing('store', '^1') }
  const held = scene(structuredClone(store), ...catalogue, installed(addon('shop', 'app'), one)).start()
  t.match(held.parent.status, { target: '1.5.0', heldBack: /app/, dependants: ['Addon shop/app'] })

  const both = scene(installed(addon('shop', 'app'), one), ...catalogue, store).start()
  t.same(moves(both), ['store 2.0.0', 'app 2.0.0'])
  t.match(both.planned().said, /^AwaitingApproval: set spec.approvedPlan in Addon shop\/store/)
  store.spec.approvedPlan = digestOf('1')
  t.equal(both.sync().task.step, 'apply')
})

t.test('of two that can only move together one leads, and no plan moves a neighbour down', async (t) => {
  const versions = [version('1.0.0', needing('store', '^1')), version('2.0.0', needing('store', '^2'))]
  const catalogue = [
    packageOf('one', versions),
    packageOf('two', versions),
    packageOf('store', [version('1.0.0'), version('2.0.0')]),
  ]
  const store = installed(addon('shop', 'store'), { version: '1.0.0' })
  const pair = ['one', 'two'].map((name) =>
    installed(addon('shop', name), { version: '1.0.0', ...needing('store', '^1') }),
  )
  const scenes = pair.map((parent) => scene(parent, ...catalogue, store, ...pair))
  for (let round = 0; round < 3; round++) for (const each of scenes) each.start()
  t.same(moves(scenes[0]).sort(), ['one 2.0.0', 'store 2.0.0', 'two 2.0.0'])
  t.match(scenes[1].said, /^WaitingForDependency: waiting for Addon shop\/one/)

  const newer = installed(addon('shop', 'store'), { version: '2.0.0' })
  t.match(scene(addon('shop', 'one', { version: '^1' }), ...catalogue, newer).sync().said, /^Unsatisfiable/)
})

t.test('a first version suits the neighbours that need it, unless nothing could', async (t) => {
  const catalogue = [
    packageOf('app', [version('1.0.0', needing('store', '^1'))]),
    packageOf('store', [version('1.0.0'), version('2.0.0')]),
  ]
  const target = (neighbour) => scene(addon('shop', 'store'), ...catalogue, neighbour).sync().parent.status.target
  t.equal(target(addon('shop', 'app')), '1.0.0', 'applied together')
  t.equal(
    target(installed(addon('shop', 'app'), { version: '1.0.0', ...needing('store', '^1') })),
    '1.0.0',
    'made by its plan',
  )
  t.equal(target(addon('shop', 'app', { version: '^9' })), '2.0.0')
})

t.test("a ClusterAddon keeps to what tenants' Addons need", async (t) => {
  const operator = packageOf('operator', [version('1.0.0'), version('2.0.0')], { scope: 'Cluster' })
  const user = installed(addon('shop', 'db'), { version: '1.0.0', ...needing('operator', '^1') })
  const { parent, children, job } = scene(
    installed(clusterAddon('operator'), { version: '1.0.0' }),
    operator,
    user,
  ).sync()
  t.match(parent.status, { target: '1.0.0', dependants: ['Addon shop/db'] })
  t.same(
    [children.length, job.metadata.namespace, job.spec.template.spec.serviceAccountName],
    [1, 'leasehold-addons', 'operators'],
  )
})

t.test("the cluster's version is learnt from a Job, and looked at again while it holds one back", async (t) => {
  const app = scene(
    addon('shop', 'app'),
    packageOf('app', [version('1.0.0'), version('2.0.0', { kubeVersion: '>=1.35' })]),
  ).start()
  app.planned('1', { cluster: { version: 'v1.34.3-eks-1', apis: [] } })
  t.same(moves(app), ['app 1.0.0'], 'the plan for 2.0.0 is not applied')
  app.now += app.install().response.resyncAfterSeconds * 1000
  t.equal(app.sync().task.step, 'probe')
  t.same(moves(app.answer({ cluster: { version: 'v1.35.0', apis: [] } })), ['app 2.0.0'])
})

t.test("a Job keeps the Tier's rules", async (t) => {
  const rules = {
    packages: '*',
    runtimeClasses: 'kata',
    priorityClasses: '(none),high',
    nodeSelector: 'pool=a',
    tolerations: 'pool=a',
    userNamespaces: 'required',
    requiredLabels: 'team',
    pullPolicies: 'Always',
  }
  const { metadata, spec } = scene(addon('shop', 'app'), APP, namespace('shop', rules)).start().job.spec.template
  t.match(spec, {
    runtimeClassName: 'kata',
    priorityClassName: undefined,
    nodeSelector: { pool: 'a' },
    tolerations: [{ key: 'pool', value: 'a' }],
    hostUsers: false,
    containers: [{ imagePullPolicy: 'Always' }],
  })
  t.ok(metadata.labels.team)
})

t.test('a Job that cannot start says where to look, and new settings replace it', async (t) => {
  const app = scene(addon('shop', 'a'.repeat(53), { package: 'app' }), APP).start()
  const { name } = app.job.metadata
  t.ok(name.length <= 63)
  app.now += 60_000
  t.match(app.sync().said, `Job ${name} has no pod`)
  app.related.push({
    apiVersion: APP.apiVersion,
    kind: 'AddonInstaller',
    metadata: { name: 'default' },
    spec: { image: 'example.com/installer:1' },
  })
  t.equal(app.sync().job.spec.template.spec.containers[0].image, 'example.com/installer:1')
})

t.test('deleting waits for the uninstall, unless there is nothing to remove or no Job can be made', async (t) => {
  const app = deleted(scene(addon('shop', 'app'), APP).start().install())
  app.job.metadata.annotations = { [PROGRESS_ANNOTATION]: 'Widget shop/one to finish' }
  t.equal(app.sync().said, 'Finalizing: waiting for Widget shop/one to finish')
  app.answer({ failure: { reason: 'Forbidden', message: 'no' } })
  t.same([app.said, app.response.finalized], ['Finalizing: waiting for another try, since no', false])
  app.now += 15_000
  t.ok(app.sync().answer({}).sync().response.finalized)

  const going = scene(addon('shop', 'app'), APP).start().install()
  going.related = [namespace('shop', {}, { deletionTimestamp: '2030-01-01T00:00:00Z' })]
  t.match(deleted(going).response, { finalized: true, children: [] })
})

t.test('without a status, a release is still uninstalled, unless its Job cannot work', async (t) => {
  const restored = () => deleted(scene(clusterAddon('operator')))
  const slow = restored()
  t.equal(slow.task.step, 'uninstall')
  slow.job.status = { active: 1 }
  slow.sync().now += 300_000
  t.notOk(slow.sync().response.finalized, 'a pod is waited for')
  t.ok(slow.answer({}).sync().response.finalized)

  const podless = restored()
  podless.now += 61_000
  t.ok(podless.sync().sync().response.finalized)
  const failure = { reason: 'Forbidden', message: 'no' }
  t.ok(restored().answer({ failure }).sync().response.finalized)
  t.notOk(restored().answer({ failure, namespace: 'operator' }).sync().response.finalized, 'but not once it is found')
})

t.test('an orphaning delete leaves the release, and a freeze is waited out', async (t) => {
  const kept = scene(addon('shop', 'app', {}, { finalizers: ['orphan'] }), APP)
    .start()
    .install()
  t.match(deleted(kept).response, { finalized: true })
  const frozen = scene(addon('shop', 'app'), APP).start().install()
  frozen.related = [namespace('shop', undefined, FROZEN)]
  t.same([deleted(frozen).said, frozen.job], ['Finalizing: waiting for its frozen Tenant to be unfrozen', undefined])
  frozen.related = [namespace('shop')]
  t.equal(frozen.sync().task.step, 'uninstall')

  const catalogue = packageOf('app', [version('1.0.0'), version('2.0.0', { kubeVersion: '>=1.35' })])
  const held = scene(addon('shop', 'app'), catalogue)
    .start()
    .planned('1', { cluster: { version: 'v1.34.3', apis: [] } })
    .install()
  held.related = [catalogue, namespace('shop', undefined, FROZEN)]
  held.now += 86_400_000
  t.equal(held.sync().job, undefined, 'nor is the cluster probed')
})

t.test('a restored operator keeps to its dependants, and learns what is installed', async (t) => {
  const catalogue = [
    packageOf('operator', [version('1.0.0'), version('2.0.0')], { scope: 'Cluster' }),
    packageOf('db', [version('1.0.0', needing('operator', '^1'))]),
  ]
  const user = installed(addon('shop', 'db'), { version: '1.0.0', ...needing('operator', '^1') })
  const restored = (...others) => scene(clusterAddon('operator'), ...catalogue, ...others).sync()
  t.same(moves(restored(user)), ['operator 1.0.0'])
  t.same(moves(restored(addon('shop', 'db'))), ['operator 1.0.0'], 'though their status is lost too')
  t.same(moves(restored(user, addon('mill', 'db', { version: '^9' }))), ['operator 1.0.0'], 'whatever a bad one asks')
  const unseen = { ...addon('shop', 'db'), status: { target: '1.0.0' } }
  const seen = scene(installed(clusterAddon('operator'), { version: '1.0.0' }), ...catalogue, unseen)
  t.equal(seen.sync().parent.status.target, '1.0.0', 'and until their own Jobs have looked')

  const found = { version: '1.0.0', inputs: 'old' }
  const manual = scene(clusterAddon('operator', { approval: 'Manual' }), ...catalogue)
    .sync()
    .planned('1', { found })
  t.match([manual.parent.status.installed, manual.task.step], [found, 'plan'])
  t.match(manual.planned('1', { found }).said, /^AwaitingApproval/)
})

t.test('after a failed rollback, the old version is applied again', async (t) => {
  const catalogue = packageOf('app', [version('1.0.0'), version('2.0.0')])
  const app = scene(addon('shop', 'app', { version: '1.0.0' }), catalogue)
    .start()
    .install()
  app.parent.spec.version = '2.0.0'
  app
    .sync()
    .planned()
    .answer({ failure: { reason: 'RollbackFailed', message: 'no', final: true } })
  t.same([app.said, app.job], ['RollbackFailed: no', undefined])
  app.parent.spec.version = '1.0.0'
  t.same(moves(app.sync()), ['app 1.0.0'])
  t.match(app.install().said, /^Ready/)
})

t.test('a version that has left the catalogue says so, and takes no new values', async (t) => {
  for (const left of [[], [packageOf('app', [version('2.0.0')])]]) {
    const app = scene(addon('shop', 'app', { version: '^1' }), APP)
      .start()
      .install()
    app.related = [...left, namespace('shop')]
    t.equal(app.sync().said, 'Ready: app 1.0.0 is installed, but has left the catalogue')
    app.parent.spec.values = { server: { size: 2 } }
    t.match(app.sync().said, /^VersionWithdrawn/)
  }
})

t.test("a dependant's approval covers only a dependency that it made, and that nobody has declared", async (t) => {
  const catalogue = [
    packageOf('app', [version('2.0.0', needing('store', '^2'))]),
    packageOf('store', [version('1.0.0'), version('2.0.0')]),
  ]
  const next = (by: string, spec = {}, metadata: any = {}) => {
    const annotations = { 'leasehold.dev/required-by': by, ...metadata.annotations }
    const store = addon('shop', 'store', { approval: 'Manual', ...spec }, { ...metadata, annotations })
    const app = addon('shop', 'app', { approval: 'Manual', approvedPlan: digestOf('1') })
    return scene(app, ...catalogue, installed(store, { version: '1.0.0' }))
      .start()
      .planned().task?.step
  }
  const written = (manager: string) => ({ managedFields: [{ manager, fieldsV1: { 'f:spec': {} } }] })
  t.equal(next('app', {}, written('leasehold')), 'apply')
  t.equal(next('other'), undefined)
  t.equal(next('app', { approvedPlan: digestOf('2') }), undefined)
  t.equal(next('app', {}, written('kustomize-controller')), undefined)
  t.equal(next('app', {}, { annotations: { 'kubectl.kubernetes.io/last-applied-configuration': '{}' } }), undefined)
})
