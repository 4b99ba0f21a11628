import { checkHook, defineHook, Pod, ready, Stall, Type, typeOf } from 'leasehold/sdk'
import t from 'tap'
import { hooks } from '../../hooks/index.ts'
import { NOW } from '../support/requests.ts'

const Service = { apiVersion: 'v1', kind: 'Service', plural: 'services', namespaced: true }
const Other = { apiVersion: 'example.com/v1', kind: 'Other', plural: 'others', namespaced: true }

function faults(sync: (context: any) => object, update?: 'OnDelete') {
  const hook = defineHook({
    apiVersion: 'example.com/v1',
    kind: 'Thing',
    plural: 'things',
    namespaced: true,
    description: 'A parent for tests.',
    spec: Type.Object({}),
    children: [{ kind: Pod, update }, { kind: Service }, { kind: Other }],
    sync: (context) => ({ state: ready(), children: [], ...sync(context) }),
  })
  const parent = { ...typeOf(hook.parent), metadata: { name: 'a', namespace: 'b' }, spec: {} }
  return checkHook(hook, parent, { now: NOW })
}
const child = (kind: any, spec: object) => () => ({ children: [{ ...typeOf(kind), metadata: { name: 'a' }, spec }] })
const container = (fields: object) => child(Pod, { containers: [{ name: 'c', ...fields }] })

t.test('each kind of fault is named, with its place', async (t) => {
  let calls = 0
  const cases: [RegExp, (context: any) => object][] = [
    [/^not deterministic: .* status\.at is/, () => ({ status: { at: new Date().toISOString().slice(0, 10) } })],
    [/^not deterministic/, () => ({ status: { at: Math.floor(Date.now() / 3_600_000) } })],
    [/^not deterministic/, () => ({ status: { luck: Math.random() } })],
    [/^not deterministic/, () => ({ status: { calls: calls++ } })],
    [/^impure: .* parent\.metadata\.labels/, ({ parent }) => Object.assign(parent.metadata, { labels: { a: 'b' } })],
    [
      /^does not converge: .* status\.count is 11, then 12/,
      ({ parent }) => ({ status: { count: (parent.status?.count ?? 0) + 1 } }),
    ],
    [/^does not converge: .* children\[0\]/, ({ observed }) => (observed.get(Pod, 'a') ? {} : container({})())],
    [/^write loop: at rest, status\.seen/, ({ now }) => ({ status: { seen: now.toISOString() } })],
    [
      /Pod b\/a: spec\.containers\[0\]\.resources\.limits\.cpu: is stored as "1"/,
      container({ resources: { limits: { cpu: '1000m' } } }),
    ],
    [/requests\.cpu: is stored as "2"/, container({ resources: { requests: { cpu: 2 } } })],
    [/env\[0\]\.value: "" is not stored/, container({ env: [{ name: 'A', value: '' }] })],
    [/args: \[\] is not stored/, container({ args: [] })],
    [/readOnly: false is not stored/, container({ volumeMounts: [{ name: 'v', mountPath: '/v', readOnly: false }] })],
    [
      /fieldRef: is stored with apiVersion/,
      container({ env: [{ name: 'A', valueFrom: { fieldRef: { fieldPath: 'a' } } }] }),
    ],
    [/ports: two items have the same port/, child(Service, { ports: [{ port: 53 }, { port: 53, protocol: 'UDP' }] })],
    [/^it throws: TypeError/, ({ parent }) => parent.spec.missing.field],
    [
      /^it stalls: no/,
      () => {
        throw new Stall('No', 'no')
      },
    ],
  ]
  for (const [expected, sync] of cases) t.match(faults(sync), { length: 1, 0: expected }, String(expected))
})

t.test('what is stored as given passes', async (t) => {
  const securityContext = { allowPrivilegeEscalation: false }
  t.same(faults(child(Pod, { nodeSelector: { a: '' }, volumes: [{ name: 'v', emptyDir: {} }], securityContext })), [])
  t.same(faults(child(Other, { limits: { cpu: '1000m' }, list: [] })), [], 'a custom resource')
  t.same(faults(container({ args: [] }), 'OnDelete'), [], 'a child that is never updated')
  const hourly = ({ now }) => ({ status: { hour: now.getUTCMinutes() < 10 }, resyncAfterSeconds: 600 })
  t.same(faults(hourly), [], 'a change at the resync that it asked for')
})

t.test('our own hooks pass it', async (t) => {
  for (const hook of hooks) {
    const parent = { ...typeOf(hook.parent), metadata: { name: 'example' }, spec: hook.parent.definition.example ?? {} }
    t.same(checkHook(hook, parent, { now: NOW, related: hook.parent.definition.exampleRelated }), [], hook.name)
  }
})
