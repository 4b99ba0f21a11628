import { text } from 'node:stream/consumers'
import { parseArgs } from 'node:util'
import { render, ValidatingAdmissionPolicyBinding } from 'leasehold/sdk'
import { hooks } from '../../hooks/index.ts'
import { tenantHook } from '../../hooks/tenant/index.ts'
import { DEFAULT_HOOK_URL } from '../../src/manifests/composite-controller.ts'
import { manifestObjects } from '../../src/manifests/files.ts'
import { applyAll, install } from '../support/cluster.ts'
import { CONTROL_PLANE, type ControlPlane, startControlPlane } from '../support/control-plane.ts'
import { needs, until } from '../support/programs.ts'
import { container, create, OWNER, pod, tenant, tier, tryCreate } from '../support/tenants.ts'

// What our policies add to the API server's time for creating a pod. docs/performance.md has the method.

const MOST_ADDED = 0.25
const { values: flags } = parseArgs({
  strict: false,
  options: { rounds: { type: 'string', default: '6' }, pods: { type: 'string', default: '300' } },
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

const objects = manifestObjects(hooks, DEFAULT_HOOK_URL)
const bindings = objects.filter(({ kind }) => kind === ValidatingAdmissionPolicyBinding.kind)

async function startSide() {
  // An audit log would add to both sides, and so flatter the ratio.
  const plane = await startControlPlane({
    users: { [OWNER]: [] },
    apiServerFlags: ['--audit-log-path='],
    fsync: flags.fsync === true,
  })
  await install(plane, objects)
  for (const [name, related] of Object.entries(TIERS)) {
    const parent = tenant(`${name}-tier`, { tier: name })
    await applyAll(plane, render(tenantHook, parent, { now: new Date(), related: [related] }).children)
  }
  return { plane, member: plane.clientOf(OWNER) }
}
type Side = Awaited<ReturnType<typeof startSide>>

async function switchPolicies({ plane, member }: Side, on: boolean) {
  if (on) await applyAll(plane, bindings)
  else for (const { metadata } of bindings) await plane.client.delete(ValidatingAdmissionPolicyBinding, metadata)
  // The binding that this pod breaks changes after the tenants'.
  const marked = pod('default-tier', {}, {}, { labels: { 'leasehold.dev/workspace': 'x' } })
  await until('the switch', async () =>
    (on ? /only administrators/ : /^admitted$/).test(await tryCreate(member, marked)),
  )
}

async function secondsSpent(plane: ControlPlane): Promise<number> {
  const metrics = await text(await plane.client.stream({ path: '/metrics' }))
  const sum =
    /^apiserver_request_duration_seconds_sum\{.*dry_run="",.*resource="pods",.*subresource="",verb="POST".*\} (.*)/m
  return Number(sum.exec(metrics)?.[1] ?? 0)
}

/** The sides take turns pod by pod, so that whatever else the machine does falls on both. */
async function millisecondsPerPod(sides: Side[], namespace: string): Promise<number[]> {
  const make = async (pods: number) => {
    for (let count = 0; count < pods; count++)
      for (const { member } of sides) await create(member, typicalPod(namespace))
    return Promise.all(sides.map(({ plane }) => secondsSpent(plane)))
  }
  const [before, after] = [await make(20), await make(Number(flags.pods))]
  return after.map((seconds, index) => ((seconds - (before[index] as number)) * 1000) / Number(flags.pods))
}

if (needs(...CONTROL_PLANE).skip) process.exit()
const sides = await Promise.all([startSide(), startSide()])
const totals = Object.keys(TIERS).map((name) => ({ name, off: 0, on: 0, added: [] as number[] }))
const rounds = Number(flags.rounds)
for (let round = 0; round < rounds; round++) {
  // They swap roles, so that neither API server's luck counts.
  await Promise.all(sides.reverse().map((side, index) => switchPolicies(side, index === 0)))
  for (const total of totals) {
    const [on = 0, off = 0] = await millisecondsPerPod(sides, `${total.name}-tier`)
    total.on += on
    total.off += off
    total.added.push(on / off - 1)
  }
}
await Promise.all(sides.map(({ plane }) => plane.stop()))

const percent = (ratio: number) => `${Math.round(ratio * 100)}%`
console.table(
  totals.map(({ name, on, off, added }) => ({
    Tier: name,
    'ms without': Number((off / rounds).toFixed(2)),
    'ms with': Number((on / rounds).toFixed(2)),
    added: percent(on / off - 1),
    rounds: `${percent(Math.min(...added))} to ${percent(Math.max(...added))}`,
  })),
)
const missed = totals.filter(({ on, off }) => on / off - 1 > MOST_ADDED).map(({ name }) => name)
console.log(`target (at most ${percent(MOST_ADDED)}): ${missed.length > 0 ? `MISSED by ${missed.join(', ')}` : 'met'}`)
