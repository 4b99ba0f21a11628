import { checkHook, finalize, render, sync } from 'leasehold/sdk'
import t from 'tap'
import { memberRoles } from '../../hooks/tenant/roles.ts'
import { CONTROL_PLANE_ROLE, roles, SETUP_ROLE } from '../../hooks/virtual-cluster/access.ts'
import {
  ANNOTATIONS,
  virtualClusterHook as hook,
  INSTANCE_PATTERN,
  newInstance,
} from '../../hooks/virtual-cluster/index.ts'
import { find, NOW, names, requestFor, stored } from '../support/requests.ts'
import { virtualCluster } from '../support/virtual-clusters.ts'

const dev = (spec: object = {}, metadata: object = {}) => virtualCluster('team', spec, { uid: 'one', ...metadata })
const INSTANCE = newInstance(dev())
const answer = (parent: any, children: any[], related: any[] = []) =>
  sync(hook, requestFor(hook, parent, children, related), NOW).response as any
const reason = (response: any) => response.status.conditions[0].reason
const without = (children: any[], ...kinds: string[]) => children.filter(({ kind }) => !kinds.includes(kind))
const note = (object: any, key: string) => object?.metadata.annotations?.[key]
const configOf = (pod: any) => JSON.parse(note(pod, ANNOTATIONS.config))
const classOf = (spec: object) => ({ ...dev(), kind: 'VirtualClusterClass', metadata: { name: 'default' }, spec })

/** One sync and its effect. A pod that exists is left as it is, and `change` has the last word on a new one. */
function step(parent: any, children: any[], change = (pod: any) => pod): any[] {
  return answer(parent, children).children.map((child: any) => {
    if (child.kind !== 'Pod') return stored(hook, child)
    const existing = children.find(({ kind, metadata }) => kind === 'Pod' && metadata.name === child.metadata.name)
    return existing ?? change(stored(hook, child))
  })
}

function settled(parent: any, from: any[] = [], change?: (pod: any) => any): any[] {
  return Array.from({ length: 20 }).reduce<any[]>((children) => step(parent, children, change), from)
}

const RUNNING = settled(dev())

t.test('it settles into five children, and rests', async (t) => {
  const kinds = ['NetworkPolicy', 'PersistentVolumeClaim', 'Pod', 'Service'].map((kind) => `${kind} team ${INSTANCE}`)
  t.same(names(RUNNING), [...kinds, `RoleBinding team leasehold-${INSTANCE}`].sort())
  t.match(answer(dev(), RUNNING).status, { phase: 'Running', version: '1.34', instance: INSTANCE })
  t.same(step(dev(), RUNNING), RUNNING)
  const rendered = render(hook, dev(), { now: NOW })
  t.same([names(rendered.children), reason(rendered)], [names(RUNNING), 'Ready'])
  t.same(checkHook(hook, dev({ storage: { size: '1024Mi' } })), [])
  for (const name of ['1', 'a'.repeat(63), `${'a'.repeat(23)}-b`])
    t.match(newInstance(dev({}, { name })), new RegExp(INSTANCE_PATTERN))
})

t.test('the default account has its one right only until the setup pod has ended', async (t) => {
  const pending = settled(dev(), [], (pod) => ({ ...pod, status: { phase: 'Pending' } }))
  const grantees = (children: any[]) => children.flatMap(({ subjects = [] }) => subjects.map(({ name }) => name)).sort()
  t.same(grantees(pending), ['default', 'leasehold-virtual-cluster'])
  const done = pending.map((child) => (child.kind === 'Pod' ? { ...child, status: { phase: 'Succeeded' } } : child))
  t.same(grantees(answer(dev(), done).children), ['leasehold-virtual-cluster'])
})

t.test("its accounts have no right that a tenant's developer lacks", async (t) => {
  const rights = (all: any[]) =>
    all.flatMap(({ rules = [] }) =>
      rules.flatMap(({ apiGroups, resources, verbs }) =>
        resources.flatMap((r) => verbs.map((verb) => `${verb} ${r}.${apiGroups}`)),
      ),
    )
  const developer = rights(memberRoles.filter(({ metadata }) => !metadata.name.includes('owner')))
  const ours = rights(roles.filter(({ metadata }) => [CONTROL_PLANE_ROLE, SETUP_ROLE].includes(metadata.name)))
  t.ok(ours.includes('create pods.'))
  t.same(
    ours.filter((right) => !developer.includes(right)),
    [],
  )
})

t.test("the user's choices reach the control plane and vCluster", async (t) => {
  const nodePool = { nodeSelector: { pool: 'batch' }, tolerations: ['pool=batch:NoSchedule', 'spot:NoExecute'] }
  const choices = {
    nodePool,
    runtimeClassName: 'kata',
    size: 'large',
    sync: { ingresses: true },
    imagePullSecrets: ['pull'],
  }
  const children = settled(dev({ ...choices, storage: { size: '1.5Gi', storageClassName: 'fast' } }))
  const pod = find(children, 'Pod')
  t.match(find(children, 'PersistentVolumeClaim').spec, {
    storageClassName: 'fast',
    resources: { requests: { storage: '1536Mi' } },
  })
  t.match(pod.spec, {
    nodeSelector: { pool: 'batch' },
    tolerations: [
      { key: 'pool', operator: 'Equal', value: 'batch', effect: 'NoSchedule' },
      { key: 'spot', operator: 'Exists', effect: 'NoExecute' },
    ],
    runtimeClassName: 'kata',
    imagePullSecrets: [{ name: 'pull' }],
    containers: [{ image: 'ghcr.io/loft-sh/vcluster-oss:0.36.1', resources: { requests: { cpu: '2' } } }],
  })
  t.hasStrict(configOf(pod), {
    telemetry: { enabled: false },
    sync: {
      toHost: {
        pods: { runtimeClassName: 'kata', enforceTolerations: nodePool.tolerations },
        ingresses: { enabled: true },
      },
      fromHost: { nodes: { selector: { labels: { pool: 'batch' } } } },
    },
  })
  t.equal(reason(answer(dev({ size: 'huge' }), [])), 'SizeNotOffered')
  t.match(answer(dev({ version: 1.34 }), []).status.conditions[0].message, /in quotes/)
})

t.test('a changed choice restarts the control plane, and a changed class only one that is stuck', async (t) => {
  const hasPod = (response: any) => Boolean(find(response.children, 'Pod'))
  const changed = answer(dev({ size: 'medium' }), RUNNING)
  t.same(names(changed.children), names(without(RUNNING, 'Pod')), 'the workloads keep their binding')
  const newer = [classOf({ vclusterImage: 'registry.example.com/vcluster:2' })]
  t.ok(hasPod(answer(dev(), RUNNING, newer)))
  const containerStatuses = [{ name: 'vcluster', state: { waiting: { reason: 'ImagePullBackOff' } } }]
  const stuck = RUNNING.map((child) => (child.kind === 'Pod' ? { ...child, status: { containerStatuses } } : child))
  t.match(answer(dev(), stuck).status.conditions[0].message, /container vcluster: ImagePullBackOff/)
  t.same([hasPod(answer(dev(), stuck)), hasPod(answer(dev(), stuck, newer))], [true, false])
})

t.test('a pause takes the pod, and only then the binding that owns the workloads', async (t) => {
  for (const paused of [
    dev({ paused: true }),
    dev({ class: 'gone' }, { annotations: { [ANNOTATIONS.paused]: 'true' } }),
  ]) {
    const first = step(paused, RUNNING)
    t.same(names(first), names(without(RUNNING, 'Pod')))
    t.same(names(step(paused, first)), names(without(RUNNING, 'Pod', 'RoleBinding')))
    t.match(answer(paused, step(paused, first)).status, { phase: 'Paused', conditions: { length: 1 } })
    t.same(names(settled(dev(), step(paused, first))), names(RUNNING))
  }
})

t.test('a delete keeps the claim, and takes the Service and binding only after the pod', async (t) => {
  const deleted = dev({}, { deletionTimestamp: '2030-01-01T00:00:00Z' })
  const end = (children: any[]) => finalize(hook, requestFor(hook, deleted, children), NOW).response
  const kinds = (children: any[]) =>
    end(children)
      .children.map(({ kind }) => kind)
      .sort()
  t.same(kinds(RUNNING), ['PersistentVolumeClaim', 'RoleBinding', 'Service'])
  t.same(kinds(without(RUNNING, 'Pod')), ['PersistentVolumeClaim'])
  t.same(
    [end(without(RUNNING, 'Pod')).finalized, end([find(RUNNING, 'PersistentVolumeClaim')]).finalized],
    [false, true],
  )
})

t.test('versions are judged by the claim, with no status', async (t) => {
  const claim = [find(RUNNING, 'PersistentVolumeClaim')]
  for (const children of [RUNNING, claim]) {
    const refused = answer(dev({ version: '1.33' }), children)
    t.same([reason(refused), names(refused.children)], ['DowngradeRefused', names(children)])
  }
  const unknown = answer(dev({ version: '1.99' }), RUNNING)
  t.same(
    [reason(unknown), note(find(unknown.children, 'PersistentVolumeClaim'), ANNOTATIONS.version)],
    ['VersionNotOffered', '1.34'],
  )

  const started: string[] = []
  const record = (pod: any) => {
    if (note(pod, ANNOTATIONS.version)) started.push(pod.spec.initContainers[0].image.split(':')[1])
    return pod
  }
  settled(dev({ version: '1.36' }), claim, record)
  t.same(started, ['v1.35.0', 'v1.36.0'], 'two versions ahead is two upgrades')
  const neverReady = (pod: any) => (note(pod, ANNOTATIONS.version) ? { ...pod, status: {} } : pod)
  const halted = settled(dev({ version: '1.36' }), RUNNING, neverReady)
  t.equal(note(find(halted, 'Pod'), ANNOTATIONS.version), '1.35', 'and the second waits for the first')

  const unstamped = answer(dev({ version: '1.35' }), without(RUNNING, 'Pod'))
  t.notOk(find(unstamped.children, 'Pod'), 'no new version starts before the claim records it')
})

t.test('a claim grows apart from our notes, and never shrinks', async (t) => {
  const size = (children: any[]) => find(children, 'PersistentVolumeClaim').spec.resources.requests.storage
  const larger = dev({ storage: { size: '10Gi' } })
  const noted = step(larger, RUNNING)
  t.same(
    [size(noted), size(step(larger, noted)), size(settled(dev({ storage: { size: '1Gi' } }), RUNNING))],
    ['5Gi', '10Gi', '5Gi'],
  )
})

t.test('a namesake shares nothing with what came before, until it is told to', async (t) => {
  const fresh = settled(dev({}, { uid: 'two' }))
  t.same(
    names(fresh).filter((name) => names(RUNNING).includes(name)),
    [],
  )
  const restoring = dev({}, { uid: 'two', annotations: { [ANNOTATIONS.restored]: INSTANCE } })
  const waiting = answer(restoring, [])
  t.same([reason(waiting), waiting.children], ['DataNotFound', []], 'no empty claim takes the old name')
  const both = [...fresh, find(RUNNING, 'PersistentVolumeClaim')]
  t.equal(reason(answer(dev({}, { uid: 'two' }), both)), 'DataAmbiguous')
  t.same(names(settled(restoring, both)), names([...RUNNING, find(fresh, 'PersistentVolumeClaim')]))
})
