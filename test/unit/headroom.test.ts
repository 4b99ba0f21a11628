import fc from 'fast-check'
import { LAST_APPLIED, render, sync, toObjectMaps } from 'leasehold/sdk'
import t from 'tap'
import { DAYS, demandAt, headroomHook, reservedFor } from '../../hooks/headroom/index.ts'
import { workspaceHook } from '../../hooks/workspace/index.ts'
import { API_VERSION, classOf, workspaceOf } from '../support/workspaces.ts'

const now = new Date('2027-01-04T06:00:00Z')
const headroom = (spec: object): any => ({
  apiVersion: API_VERSION,
  kind: 'Headroom',
  metadata: { name: 'spare' },
  spec,
})
const rendered = (spec: object, ...related: any[]): any => render(headroomHook, headroom(spec), { now, related })

function changes(spec: object, from: string, count: number): string[] {
  const schedule = headroomHook.parent.read(headroom({ timeZone: 'Europe/Berlin', ...spec })).spec
  let at = new Date(from)
  return Array.from({ length: count }, () => {
    const { next }: any = demandAt(schedule, at)
    at = next.at
    return `${at.toISOString().slice(5, 16)} ${next.replicas}`
  })
}
const on = (day: string, start: string, end: string, replicas = 5) => ({ days: [day], start, end, replicas })

t.test('windows', async (t) => {
  const windows = [on('Mon', '8:00', '12:00'), on('Mon', '09:00', '10:00', 9), on('Sun', '22:00', '02:00', 3)]
  t.same(
    changes({ replicas: 1, windows }, '2027-01-03T12:00Z', 6),
    ['01-03T20:50 3', '01-04T01:00 1', '01-04T06:50 5', '01-04T07:50 9', '01-04T09:00 5', '01-04T11:00 1'],
    'each starts early by the lead, may pass midnight, and the largest counts',
  )
  const always = DAYS.map((day) => on(day, '00:00', '24:00'))
  t.same(rendered({ windows: always }).status.nextChange, undefined)
})

t.test('clock changes', async (t) => {
  const sunday = (start: string, end: string, leadMinutes: number) => ({
    leadMinutes,
    windows: [on('Sun', start, end)],
  })
  // Berlin's clocks jump from 02:00 to 03:00 at 01:00 UTC on 28 March, and back at 01:00 UTC on 31 October.
  const [spring, autumn] = ['2027-03-27T12:00Z', '2027-10-30T12:00Z']
  t.same(changes(sunday('03:15', '04:00', 60), spring, 3), ['03-28T00:15 5', '03-28T02:00 0', '04-04T00:15 5'])
  t.same(changes(sunday('02:30', '04:00', 0), spring, 2), ['03-28T01:00 5', '03-28T02:00 0'], 'a skipped start')
  t.same(changes(sunday('02:10', '02:40', 5), spring, 1), ['04-04T00:05 5'], 'a skipped window')
  t.same(changes(sunday('03:15', '04:00', 60), autumn, 2), ['10-31T01:15 5', '10-31T03:00 0'])
  t.same(changes(sunday('02:10', '02:40', 0), autumn, 2), ['10-31T00:10 5', '10-31T01:40 0'], 'a repeated one')
})

t.test('with no lead, a window is open whenever the clocks of its zone say so', async (t) => {
  const zones = ['Pacific/Kiritimati', 'Pacific/Pago_Pago', 'Asia/Kathmandu', 'Australia/Lord_Howe', 'America/Santiago']
  const minutes = fc.integer({ min: 0, max: 365 * 1440 })
  const property = fc.property(fc.constantFrom(...zones), minutes, (timeZone, minute) => {
    const at = new Date(now.getTime() + minute * 60_000)
    const shown = at.toLocaleString('en-GB', { timeZone, weekday: 'short', hour: '2-digit', hourCycle: 'h23' })
    const windows: any = [on('Sun', '05:00', '20:00'), on('Wed', '22:00', '01:00')]
    const { replicas } = demandAt({ replicas: 0, leadMinutes: 0, timeZone, windows }, at)
    return replicas === (/^(Sun,? (0[5-9]|1)|Wed,? 2[23]|Thu,? 00)/.test(shown) ? 5 : 0)
  })
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 500 }))
})

const gpuClass = classOf('gpu', {
  nodeSelector: { pool: 'dev' },
  tolerations: [{ key: 'dev', operator: 'Exists', value: '' }],
  imagePullSecrets: ['registry'],
  imageMirrors: { 'registry.k8s.io': 'mirror.example.com/k8s', 'docker.io': 'mirror.example.com/hub' },
  sizes: [
    { name: 'small' },
    {
      name: 'train',
      resources: { requests: { cpu: '2' }, limits: { memory: '8Gi', 'nvidia.com/gpu': 1 } },
      nodeSelector: { gpu: 'a100' },
      runtimeClassName: 'nvidia',
    },
  ],
})

t.test("a placeholder is shaped like the class's workspace", async (t) => {
  const { spec } = rendered({ class: 'gpu', size: 'train', replicas: 2 }, gpuClass).children[0].spec.template
  t.match(spec, {
    nodeSelector: { pool: 'dev', gpu: 'a100' },
    runtimeClassName: 'nvidia',
    imagePullSecrets: [{ name: 'registry' }],
    terminationGracePeriodSeconds: 0,
    containers: [{ image: 'mirror.example.com/k8s/pause:3.10' }],
  })
  t.strictSame(spec.tolerations, [{ key: 'dev', operator: 'Exists' }])
  const { requests, limits } = spec.containers[0].resources
  t.match(requests, { cpu: '2010m', 'nvidia.com/gpu': '1' })
  t.same(limits, { 'nvidia.com/gpu': '1' })
  const real: any = render(workspaceHook, workspaceOf('a', { class: 'gpu', size: 'train' }), {
    now,
    related: [gpuClass],
  })
  t.same(requests, reservedFor(real.children.find(({ kind }: any) => kind === 'Pod').spec))
})

t.test('named zones share the placeholders', async (t) => {
  const { children } = rendered({ replicas: 7, zones: ['a', 'b', 'c'] })
  t.same(
    children.map(
      ({ spec }: any) => `${spec.template.spec.nodeSelector['topology.kubernetes.io/zone']}${spec.replicas}`,
    ),
    ['a3', 'b2', 'c2'],
  )
})

t.test('pre-pull names each image once, through the mirrors', async (t) => {
  const prePull = { images: ['node:24', 'docker.io/library/node:24'] }
  const { containers } = rendered({ class: 'gpu', prePull }, gpuClass).children[1].spec.template.spec
  t.match(
    containers.map(({ image }: any) => image).join(' '),
    /^\S+leasehold-agent\S+ \S+devcontainers\S+ \S+code-server\S+ mirror.example.com\/hub\/library\/node:24$/,
  )
})

t.test('it asks to be synced at the next change', async (t) => {
  const { response } = sync(
    headroomHook,
    { parent: headroom({ windows: [on('Mon', '06:10', '07:00')], leadMinutes: 0 }) },
    new Date('2027-01-04T06:09:55Z'),
  )
  t.match(response, { resyncAfterSeconds: 5, status: { replicas: 0, nextChange: '2027-01-04T06:10:00Z' } })
})

t.test('mistakes stall it, by name', async (t) => {
  const polite = { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name: 'polite' }, value: 5 }
  const zoned = classOf('default', { nodeSelector: { 'topology.kubernetes.io/zone': 'a' } })
  const cases: [string, object, ...object[]][] = [
    ['InvalidTimeZone', { timeZone: 'Berlin' }],
    ['WorkspaceClassNotFound', { class: 'missing' }],
    ['SizeNotFound', { size: 'huge' }],
    ['InvalidSpec', { windows: [on('Mon', '8am', '10:00')] }],
    ['ZoneNotAllowed', { zones: ['b'] }, zoned],
    ['CannotPreempt', {}, { ...polite, globalDefault: true, preemptionPolicy: 'Never' }],
    ['CannotPreempt', {}, { ...polite, value: -10 }, classOf('default', { priorityClassName: 'polite' })],
  ]
  for (const [reason, spec, ...related] of cases) t.equal(rendered(spec, ...related).stall?.reason, reason)
})

t.test('a stall lets the nodes go', async (t) => {
  const [child] = rendered({ replicas: 9 }).children
  const observed = { ...child, metadata: { ...child.metadata, annotations: { [LAST_APPLIED]: JSON.stringify(child) } } }
  const { response } = sync(
    headroomHook,
    { parent: headroom({ class: 'gone' }), children: toObjectMaps([observed]) },
    now,
  )
  t.same((response.children[0] as any).spec, { ...child.spec, replicas: 0 })
})

t.test('an autoscaler adds nodes for placeholders, and may move them', async (t) => {
  const [{ kind, spec }] = rendered({ replicas: 1 }).children
  const { metadata, spec: pod } = spec.template
  const priority: any = headroomHook.behaviour.installs?.find(
    ({ kind, metadata }) => kind === 'PriorityClass' && metadata.name === pod.priorityClassName,
  )
  t.ok(priority.value >= -10 && priority.value < 0, "not below Cluster Autoscaler's cutoff, and below every workspace")
  t.equal(kind, 'ReplicationController', 'an owner that Cluster Autoscaler knows to replace its pods')
  t.same([metadata.annotations, pod.volumes], [undefined, undefined], 'nothing blocks its eviction')
})
