import { text } from 'node:stream/consumers'
import { parseArgs } from 'node:util'
import { render, ValidatingAdmissionPolicyBinding } from 'leasehold/sdk'
import { hooks } from '../../hooks/index.ts'
import { tenantHook } from '../../hooks/tenant/index.ts'
import { DEFAULT_HOOK_URL } from '../../src/manifests/composite-controller.ts'
import { manifestObjects } from '../../src/manifests/files.ts'
import { applyAll, install } from '../support/cluster.ts'
import { CONTROL_PLANE, startControlPlane } from '../support/control-plane.ts'
import { needs, until } from '../support/programs.ts'
import { container, create, OWNER, pod, tenant, tier, tryCreate } from '../support/tenants.ts'

// What our policies add to the API server's time for creating a pod. docs/performance.md has the method.

const MOST_ADDED = 0.25
const { values: flags } = parseArgs({
  strict: false,
  options: { rounds: { type: 'string', default: '7' }, pods: { type: 'string', default: '100' } },
})

const quota = { pods: '1M', cpu: '1M', memory: '1Pi', 'limits.memory': '1Pi', 'ephemeral-storage': '1Pi' }
const TIERS = {
  default: tier('default', { quota }),
  strict: tier('strict', {
    quota,
    rules: {
      registries: ['ghcr.io/example', 'docker.io/library', 'registry.example.com/team'],
      nodeSelector: { pool: 'shared' },
      tolerations: ['dedicated=shared'],
      requiredLabels: ['app'],
      forbiddenLabels: ['platform.example.com/*'],
    },
  }),
}

function typicalPod(namespace: string) {
  const env = Array.from({ length: 6 }, (_, index) => ({ name: `SETTING_${index}`, value: 'value' }))
  const main = { env, ports: [{ containerPort: 8080 }], readinessProbe: { httpGet: { path: '/', port: 8080 } } }
  const spec = {
    nodeSelector: { pool: 'shared' },
    containers: [container(main), container({ name: 'proxy', image: 'nginx:1' })],
  }
  return pod(namespace, spec, {}, { name: undefined, generateName: 'web-', labels: { app: 'web' } })
}

if (needs(...CONTROL_PLANE).skip) process.exit()
// An audit log would add to both sides, and so flatter the ratio.
const plane = await startControlPlane({ users: { [OWNER]: [] }, apiServerFlags: ['--audit-log-path='] })
const member = plane.clientOf(OWNER)
const objects = manifestObjects(hooks, DEFAULT_HOOK_URL)
const bindings = objects.filter(({ kind }) => kind === ValidatingAdmissionPolicyBinding.kind)
await install(plane, objects)
for (const [name, related] of Object.entries(TIERS)) {
  await applyAll(
    plane,
    render(tenantHook, tenant(name.concat('-tier'), { tier: name }), { now: new Date(), related: [related] }).children,
  )
}

async function switchPolicies(on: boolean) {
  if (on) await applyAll(plane, bindings)
  else for (const { metadata } of bindings) await plane.client.delete(ValidatingAdmissionPolicyBinding, metadata)
  // The last binding to change is one that this pod breaks.
  const marked = pod('default-tier', {}, {}, { labels: { 'controller-uid': 'x' } })
  await until('the switch', async () => (on ? /is reserved/ : /^admitted$/).test(await tryCreate(member, marked)))
}

async function secondsSpent(): Promise<number> {
  const metrics = await text(await plane.client.stream({ path: '/metrics' }))
  return Number(
    /^apiserver_request_duration_seconds_sum\{.*dry_run="",.*resource="pods",.*subresource="",verb="POST".*\} (.*)/m.exec(
      metrics,
    )?.[1] ?? 0,
  )
}

async function millisecondsPerPod(namespace: string): Promise<number> {
  for (let warmUp = 0; warmUp < 10; warmUp++) await create(member, typicalPod(namespace))
  const before = await secondsSpent()
  for (let count = 0; count < Number(flags.pods); count++) await create(member, typicalPod(namespace))
  return (((await secondsSpent()) - before) * 1000) / Number(flags.pods)
}

const times = Object.keys(TIERS).map((name) => ({ name, off: [] as number[], on: [] as number[] }))
for (let round = 0; round < Number(flags.rounds); round++) {
  // Who goes first alternates, so that drift favours neither.
  for (const side of round % 2 ? (['on', 'off'] as const) : (['off', 'on'] as const)) {
    await switchPolicies(side === 'on')
    for (const time of times) time[side].push(await millisecondsPerPod(`${time.name}-tier`))
  }
}
await plane.stop()

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] as number
const percent = (ratio: number) => `${Math.round(ratio * 100)}%`
const rows = times.map(({ name, on, off }) => ({
  name,
  on,
  off,
  added: on.map((time, round) => time / (off[round] as number) - 1),
}))
console.table(
  rows.map(({ name, on, off, added }) => ({
    Tier: name,
    'ms without': Number(median(off).toFixed(2)),
    'ms with': Number(median(on).toFixed(2)),
    added: percent(median(added)),
    range: `${percent(Math.min(...added))} to ${percent(Math.max(...added))}`,
  })),
)
const missed = rows.filter(({ added }) => median(added) > MOST_ADDED).map(({ name }) => name)
console.log(`target (at most ${percent(MOST_ADDED)}): ${missed.length > 0 ? `MISSED by ${missed.join(', ')}` : 'met'}`)
