import { existsSync, readFileSync } from 'node:fs'
import {
  customize,
  defineHook,
  defineKind,
  finalize,
  findCondition,
  hold,
  LAST_APPLIED,
  objectsIn,
  PersistentVolumeClaim,
  Pod,
  ready,
  render,
  Stall,
  stalled,
  sync,
  Type,
  typeOf,
} from 'leasehold/sdk'
import t from 'tap'
import { find, NOW, names, requestFor, settledChildren, stored } from '../support/requests.ts'

const claim = { ...typeOf(PersistentVolumeClaim), metadata: { name: 'data' }, spec: { accessModes: ['ReadWriteOnce'] } }
const pod = { ...typeOf(Pod), metadata: { name: 'app' }, spec: { containers: [{ name: 'main' }] } }
const group = { apiVersion: 'example.com/v1', description: 'For tests.' }
const Flavour = defineKind({
  ...group,
  kind: 'Flavour',
  plural: 'flavours',
  namespaced: false,
  spec: Type.Object({ size: Type.Integer({ default: 1 }) }),
  shipped: { plain: {} },
})

const ACTS = {
  work: () => ({ state: ready(), children: [claim, pod], status: { note: 'working' } }),
  forget: () => ({ state: ready(), children: [] }),
  discard: ({ observed }) => ({ state: ready(), children: [], discard: observed.list(PersistentVolumeClaim) }),
  giveUp: ({ observed }) => ({
    state: stalled('GaveUp', 'no'),
    children: [],
    discard: observed.list(PersistentVolumeClaim),
  }),
  stall: () => {
    throw new Stall('Refused', 'no', ['spec', 'act'])
  },
  crash: () => JSON.parse('{'),
  repeat: () => ({ state: ready(), children: [pod, pod] }),
  stray: () => ({ state: ready(), children: [{ ...pod, kind: 'Secret' }] }),
}

const hook = defineHook({
  ...group,
  kind: 'TestBox',
  plural: 'testboxes',
  namespaced: true,
  spec: Type.Object({
    act: Type.String({ default: 'work' }),
    flavour: Type.String({ default: 'plain' }),
    waive: Type.Optional(Type.Boolean()),
  }),
  status: Type.Object({ note: Type.Optional(Type.String()) }),
  children: [{ kind: PersistentVolumeClaim, keep: true }, { kind: Pod }],
  related: [{ kind: Flavour, select: ({ spec }) => ({ names: [spec.flavour] }) }],
  sync(context) {
    context.related.require(Flavour, context.parent.spec.flavour)
    return ACTS[context.parent.spec.act](context)
  },
  waivesKeeping: ({ spec }) => spec.waive === true,
})

const box = (spec: unknown = {}, metadata = {}, status?: object): any => ({
  ...typeOf(hook.parent),
  metadata: { name: 'box', namespace: 'ns', ...metadata },
  spec,
  status,
})
const settled = settledChildren(hook, box())
const BOTH = ['PersistentVolumeClaim ns data', 'Pod ns app']
const synced = (parent, children = settled, related: any[] = [], now = NOW) =>
  sync(hook, requestFor(hook, parent, children, related), now).response
const deleting = (spec: unknown, children: any[]) =>
  finalize(hook, requestFor(hook, box(spec, { deletionTimestamp: '2030-01-01T00:00:00Z' }), children), NOW).response
const reason = (response) => findCondition(response.status, 'Ready')?.reason
const keepers = (response) =>
  find(response.children, 'PersistentVolumeClaim').metadata.ownerReferences.map((owner) => owner.name)

t.test('children get the label, and kept ones the keeper', async (t) => {
  const response = synced(box())
  t.equal(hook.name, 'test-box')
  t.strictSame(find(response.children, 'Pod').metadata, {
    name: 'app',
    namespace: 'ns',
    labels: { 'example.com/test-box': 'box' },
  })
  t.same(keepers(response), ['system-cluster-critical'])
  t.same(keepers(synced(box({ waive: true }))), [])
})

t.test('a kept child goes only when it is discarded, or keeping is waived', async (t) => {
  t.same(names(synced(box({ act: 'forget' })).children), [BOTH[0]])
  t.same(synced(box({ act: 'discard' })).children, [])
  t.same(synced(box({ act: 'forget', waive: true })).children, [])
})

t.test('no failure deletes or changes anything', async (t) => {
  const healthy = synced(box())
  const invalidFlavour = { ...typeOf(Flavour), metadata: { name: 'plain' }, spec: { size: 'big' } }
  const failures: [string, any, any[]?][] = [
    ['GaveUp', box({ act: 'giveUp' })],
    ['Refused', box({ act: 'stall' })],
    ['HookError', box({ act: 'crash' })],
    ['HookError', box({ act: 'repeat' })],
    ['HookError', box({ act: 'stray' })],
    ['InvalidSpec', box({ act: 7, waive: true })],
    ['InvalidSpec', box('nonsense')],
    ['FlavourNotFound', box({ flavour: 'other' })],
    ['FlavourInvalid', box(), [invalidFlavour]],
  ]
  for (const [expected, parent, related] of failures) {
    const response = synced(parent, settled, related)
    t.match(findCondition(response.status, 'Stalled'), { status: 'True', reason: expected })
    t.same(response.children, healthy.children, expected)
  }
  t.equal(synced(box({ act: 'stall' }, {}, healthy.status)).status.note, 'working', 'a stall keeps the status')
  t.same(names(synced(box({ act: 'stall', waive: true })).children), BOTH)
  t.equal(reason(synced(box({}, { name: 'system-cluster-critical' }), [])), 'InvalidName')
})

t.test('a forged record cannot choose what is held, or who owns it', async (t) => {
  const forged = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: 'other',
      namespace: 'kube-system',
      ownerReferences: [{ name: 'x' }],
      labels: { 'controller-uid': 'old' },
    },
  }
  for (const record of [JSON.stringify(forged), '{', '[]', 'null']) {
    const child = find(settled, 'PersistentVolumeClaim')
    const response = synced(box({ act: 'stall' }), [
      { ...child, metadata: { ...child.metadata, annotations: { [LAST_APPLIED]: record } } },
    ])
    t.same(names(response.children), [BOTH[0]])
    t.same(response.children[0]?.metadata.labels, { 'example.com/test-box': 'box' })
    t.same(keepers(response), ['system-cluster-critical'])
  }
})

t.test('a stranger is never held or taken over, and never deleted if it may hold data', async (t) => {
  const strangers = [claim, pod].map((child) =>
    stored(hook, { ...child, metadata: { ...child.metadata, namespace: 'ns' } }),
  )
  for (const spec of [{ act: 'stall' }, { act: 'forget', waive: true }])
    t.same(names(synced(box(spec), strangers).children), [BOTH[0]])
  const setAside = find(synced(box(), strangers).children, 'PersistentVolumeClaim')
  t.match(setAside, { spec: undefined, metadata: { labels: undefined, ownerReferences: [{ kind: 'PriorityClass' }] } })
})

t.test('no child is made until the policies and the keeper are seen', async (t) => {
  const full = requestFor(hook, box(), [find(settled, 'PersistentVolumeClaim')])
  for (const kind of Object.keys(full.related).filter((key) => !key.startsWith('Flavour'))) {
    const { response } = sync(hook, { ...full, related: { ...full.related, [kind]: {} } }, NOW)
    t.same(
      [reason(response), names(response.children), keepers(response)],
      ['WaitingForPolicies', [BOTH[0]], ['system-cluster-critical']],
      kind,
    )
  }
  const fresh = objectsIn(full.related).map((object) => ({
    ...object,
    metadata: { ...object.metadata, creationTimestamp: NOW.toISOString() },
  }))
  t.same(synced(box(), [], fresh).children, [], 'nor in the moment before a new policy is enforced')
  t.same(names(synced(box(), [], fresh, new Date(NOW.getTime() + 3000)).children), BOTH)
  t.same(
    names(sync(hook, { parent: box() }, NOW).response.children),
    BOTH,
    'with no related field, the base install stands in',
  )
  t.same(sync(hook, { parent: box(), related: null }, NOW).response.children, [])
})

t.test('finalizing ends only when the end state is observed', async (t) => {
  const [kept, running] = [find(settled, 'PersistentVolumeClaim'), find(settled, 'Pod')]
  const terminating = (child) => ({
    ...child,
    metadata: { ...child.metadata, deletionTimestamp: '2030-01-01T00:00:00Z' },
  })
  const unkept = { ...kept, metadata: { ...kept.metadata, ownerReferences: [] } }
  const cases: [string, unknown, any[], boolean, string[]][] = [
    ['the pod runs', {}, [kept, running], false, [BOTH[0] as string]],
    ['the pod is ending', {}, [kept, terminating(running)], false, [BOTH[0] as string]],
    ['the claim has no keeper yet', {}, [unkept], false, [BOTH[0] as string]],
    ['only the kept claim is left', {}, [kept], true, [BOTH[0] as string]],
    ['the spec is unreadable', { act: 7, waive: true }, [kept], true, [BOTH[0] as string]],
    ['its namespace is being deleted', {}, [terminating(unkept)], true, []],
    ['keeping is waived', { waive: true }, [kept], false, []],
    ['keeping is waived and all is gone', { waive: true }, [], true, []],
  ]
  for (const [why, spec, children, finalized, left] of cases) {
    const response = deleting(spec, children)
    t.same([response.finalized, names(response.children)], [finalized, left], why)
  }
  t.same(keepers(deleting({}, [unkept])), ['system-cluster-critical'])
  const { response } = finalize(hook, requestFor(hook, box({ waive: true }), settled), NOW)
  t.same(
    [response.finalized, names(response.children)],
    [true, BOTH],
    'a parent that only moves to another instance keeps everything',
  )
})

t.test('a condition keeps its time until it flips', async (t) => {
  const later = (seconds: number) => new Date(NOW.getTime() + seconds * 1000)
  const first = synced(box())
  t.equal(JSON.stringify(synced(box({}, {}, first.status), settled, [], later(60))), JSON.stringify(first))
  const broken = synced(box({ act: 'stall' }, { generation: 2 }, first.status), settled, [], later(60))
  const time = {
    lastTransitionTime: '2030-01-01T12:01:00Z',
    observedGeneration: 2,
    reason: 'Refused',
    message: 'spec.act: no',
  }
  t.same(broken.status.conditions, [
    { type: 'Ready', status: 'False', ...time },
    { type: 'Stalled', status: 'True', ...time },
  ])
  t.same(
    synced(box({}, {}, broken.status)).status.conditions.map(({ type }) => type),
    ['Ready'],
  )
})

t.test('hook versions v1 and v2 read alike', async (t) => {
  const v1 = {
    'PersistentVolumeClaim.v1': { data: find(settled, 'PersistentVolumeClaim') },
    'Pod.v1': { app: find(settled, 'Pod') },
  }
  const parent = box({ act: 'stall' })
  t.same(sync(hook, { ...requestFor(hook, parent), children: v1 }, NOW).response, synced(parent))
})

t.test('customize asks for related objects only while they can be used', async (t) => {
  const flavours = (parent) =>
    customize(hook, parent).relatedResources.filter(({ resource }) => resource === 'flavours')
  t.same(flavours(box()), [{ apiVersion: 'example.com/v1', resource: 'flavours', names: ['plain'] }])
  t.same([flavours(box('nonsense')), flavours(box({}, { deletionTimestamp: '2030-01-01T00:00:00Z' }))], [[], []])
})

t.test('rendering reports typos and stalls, and never prints the stand-in keeper', async (t) => {
  t.match(render(hook, box({ atc: 'work' }), { now: NOW }).stall, { reason: 'UnknownField', path: ['spec', 'atc'] })
  t.match(render(hook, box({ act: 'stall' }), { now: NOW }).stall, { reason: 'Refused', path: ['spec', 'act'] })
  t.throws(() => render(hook, box({ act: 'crash' }), { now: NOW }), SyntaxError)
  const { children } = render(hook, box(), { now: NOW })
  t.same(names(children), BOTH)
  t.notMatch(JSON.stringify(children), 'ownerReferences')
})

const recorded = new URL('../../../shared/hook-requests/workspace-sync-pending.json', import.meta.url)
t.test(
  'holding takes our fields, and only those, from real managedFields',
  { skip: !existsSync(recorded) && 'needs ../shared' },
  async (t) => {
    const children = objectsIn(JSON.parse(readFileSync(recorded, 'utf8')).children)
    t.strictSame(hold(find(children, 'PersistentVolumeClaim')), {
      ...typeOf(PersistentVolumeClaim),
      metadata: { name: 'api-data', namespace: 'payments', labels: { 'leasehold.dev/workspace': 'api' } },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '10Gi' } } },
    })
    const { spec } = hold(find(children, 'Pod'))
    t.same(
      spec.containers[0].resources,
      { limits: { memory: '1Gi' }, requests: { memory: '128Mi' } },
      'not the CPU that a LimitRange added',
    )
    t.same(
      spec.containers[0].env.map(({ name }) => name),
      ['PROJECTS_ROOT', 'PROJECT_SOURCE', 'DEVWORKSPACE_NAME', 'DEVWORKSPACE_NAMESPACE'],
    )
    t.same([spec.tolerations, spec.containers[0].imagePullPolicy], [undefined, undefined])
  },
)
