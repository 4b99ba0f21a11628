import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { findCondition } from 'leasehold/sdk'
import pMap from 'p-map'
import { FleetTenant, ManifestWork, MemberCluster, REVISION_ANNOTATION, USAGE_CLAIM } from '../../hooks/fleet/index.ts'
import { pathOf, watch } from '../../src/client/index.ts'
import type { Cluster } from '../support/cluster.ts'
import { fleetTenant, memberCluster, needsOcm, register, startHub } from '../support/fleet.ts'
import { until } from '../support/programs.ts'

// Bursts of FleetTenants, from creation to Ready, on a real API server and Metacontroller with OCM's CRDs. The members are
// not real: this script writes each ManagedCluster's and ManifestWork's status. It fails when a target is missed.

const options = { small: { type: 'string', default: '200' }, large: { type: 'string', default: '2000' } } as const
const { values: flags } = parseArgs({ strict: false, options })
const times = (count: number, make: (index: number) => any) => Array.from({ length: count }, (_, index) => make(index))

/** The 99.9th percentile of chi-squared with 17 degrees of freedom, for the 18 open members. */
const MOST_CHI_SQUARED = 40.8
const MOST_COST_RATIO = 1.5

/** Limits of 300 to 2,850 tenants, with a quarter or half of some members' memory limit used. */
const OPEN = times(18, (index) => {
  const [limit, memoryPercent] = [300 + 150 * index, 20 * (index % 3)]
  return { name: `member-${index}`, limit, memoryPercent, free: limit * (1 - memoryPercent / 80) }
})

function check(met: boolean, target: string): void {
  console.log(`${met ? 'met' : 'MISSED'}: ${target}`)
  if (!met) process.exitCode = 1
}

async function join(hub: Cluster, name: string, spec: object, memoryPercent = 0) {
  const clusterClaims = [{ name: USAGE_CLAIM, value: `memory=${memoryPercent}` }]
  await register(hub, name, 'True', { allocatable: { memory: '100' }, clusterClaims })
  await hub.client.create(MemberCluster, memberCluster(name, spec))
  await hub.reaches(MemberCluster, { name })
}

function reportReady({ client }: Cluster, { metadata, spec }: ManifestWork) {
  const revision = spec.workload.manifests[0]?.metadata.annotations?.[REVISION_ANNOTATION]
  const feedback = Object.entries({ revision, ready: 'True', reason: 'Ready' })
  const values = feedback.map(([name, string]) => ({ name, fieldValue: { type: 'String', string } }))
  const applied = {
    type: 'Applied',
    status: 'True',
    reason: 'Applied',
    message: '',
    observedGeneration: metadata.generation,
  }
  const conditions = [{ ...applied, lastTransitionTime: metadata.creationTimestamp }]
  const manifests = [{ conditions, resourceMeta: { ordinal: 0 }, statusFeedback: { values } }]
  return client.request({
    method: 'PATCH',
    path: `${pathOf(ManifestWork, metadata)}/status`,
    body: { status: { conditions, resourceStatus: { manifests } } },
    contentType: 'application/merge-patch+json',
  })
}

/** Creates the tenants at once, and counts where they are when all are Ready. */
async function burst(hub: Cluster, stem: string, count: number, spec: object = {}) {
  const signal = AbortSignal.timeout(3_600_000)
  const tenants = times(count, (index) => fleetTenant(`${stem}-${index}`, spec))
  const answer = async () => {
    const answered = new Map<string, Promise<unknown>>()
    for await (const seen of watch(hub.client, ManifestWork, {}, signal)) {
      for (const work of seen.values()) {
        if (!work.status && !answered.has(work.metadata.name)) answered.set(work.metadata.name, reportReady(hub, work))
      }
      if (answered.size === count) return Promise.all(answered.values())
    }
  }
  const placed = async () => {
    const isReady = ({ metadata, status }: FleetTenant) =>
      metadata.name.startsWith(stem) && findCondition(status, 'Ready')?.status === 'True'
    for await (const seen of watch(hub.client, FleetTenant, {}, signal)) {
      const ready = [...seen.values()].filter(isReady)
      if (ready.length === count) return ready.map(({ status }) => status?.cluster)
    }
    throw new Error('some tenants never became Ready')
  }
  const create = pMap(tenants, (tenant) => hub.client.create(FleetTenant, tenant), { concurrency: 8 })
  const [clusters] = await Promise.all([placed(), answer(), create])
  return (member: string) => clusters.filter((cluster) => cluster === member).length
}

async function syncs(hub: Cluster): Promise<number> {
  return (await hub.syncCount('fleet-tenant')) + (await hub.syncCount('tenant-placement'))
}

async function spent(hub: Cluster) {
  const milliseconds = (pid?: number) => {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ')
    return 10 * (Number(fields[13]) + Number(fields[14]))
  }
  return {
    'wall ms': performance.now(),
    'CPU ms': milliseconds(hub.apiServerPid) + milliseconds(hub.controller.pid) + milliseconds(hub.server.pid),
    'of which hooks': milliseconds(hub.server.pid),
    syncs: await syncs(hub),
    writes: hub.controllerWrites().length,
  }
}

async function spread(hub: Cluster, count: number) {
  const limits = (tenants: number) => ({ limits: { tenants, memoryPercent: 80 } })
  await Promise.all([
    ...OPEN.map(({ name, limit, memoryPercent }) => join(hub, name, limits(limit), memoryPercent)),
    join(hub, 'cordoned', { ...limits(5000), cordoned: true }),
    join(hub, 'full', limits(20)),
  ])
  await burst(hub, 'warm-up', 20, { cluster: 'full' })
  await hub.quiet()
  const before = await spent(hub)
  const on = await burst(hub, 'team', count)
  const after = await spent(hub)
  const free = OPEN.reduce((sum, member) => sum + member.free, 0)
  const rows = OPEN.map((member) => ({ ...member, expected: (count * member.free) / free, placed: on(member.name) }))
  if (count === Number(flags.large)) console.table(rows.map((row) => ({ ...row, expected: Math.round(row.expected) })))
  const chiSquared = rows.reduce((sum, { expected, placed }) => sum + (placed - expected) ** 2 / expected, 0)
  check(chiSquared < MOST_CHI_SQUARED, `${count} spread by free capacity (chi-squared ${chiSquared.toFixed(1)})`)
  check(on('full') + on('cordoned') === 0, `the full member got ${on('full')}, the cordoned one ${on('cordoned')}`)
  return Object.fromEntries(
    Object.keys(after).map((key) => [key, Number(((after[key] - before[key]) / count).toFixed(1))]),
  )
}

async function usageWakesNobody(hub: Cluster) {
  // The resyncs that tenants asked for while they waited come up to 15 seconds later.
  const settled = async () => {
    const count = await syncs(hub)
    await sleep(20_000)
    return count === (await syncs(hub)) && count
  }
  const before = Number(await until('the syncs to end', settled, 900))
  for (const { name } of OPEN) {
    await register(hub, name, 'True', { clusterClaims: [{ name: USAGE_CLAIM, value: 'memory=50' }] })
    await until(
      'the usage',
      async () => (await hub.client.get(MemberCluster, { name })).status?.usage?.memoryPercent === 50,
    )
  }
  await hub.quiet()
  const woken = (await syncs(hub)) - before
  check(woken === 0, `${OPEN.length} usage updates caused ${woken} syncs of placed tenants`)
}

/** The worst case: every tenant of a burst prefers a member that has room for few of them. */
async function overshoot(hub: Cluster) {
  await join(hub, 'first', { priority: 2, limits: { tenants: 25 } })
  await join(hub, 'second', { priority: 1, limits: { tenants: 100 }, reserve: { percent: 50 } })
  const on = await burst(hub, 'rush', 200)
  check(on('first') === 25, `of a burst of 200, a member with room for 25 got ${on('first')}`)
  check(on('second') <= 100, `a member with a soft limit of 50 and a hard one of 100 got ${on('second')}`)
}

if (needsOcm().skip) process.exit()
const costs: Record<string, Record<string, number>> = {}
for (const size of ['small', 'large'] as const) {
  const hub = await startHub()
  costs[`each of ${flags[size]}`] = await spread(hub, Number(flags[size]))
  await (size === 'small' ? overshoot : usageWakesNobody)(hub)
  await hub.stop()
}
console.table(costs)
const [small, large] = Object.values(costs).map((cost) => cost['CPU ms'] as number)
check(
  large / small <= MOST_COST_RATIO,
  `CPU for each tenant is ${(large / small).toFixed(2)} times that of the small burst`,
)
