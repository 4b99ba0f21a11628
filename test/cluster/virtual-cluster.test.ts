import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { CONTROLLER_UID, Namespace, PersistentVolumeClaim, Pod, ResourceQuota, RoleBinding } from 'leasehold/sdk'
import t from 'tap'
import {
  ANNOTATIONS,
  Service,
  SYNCED_LABEL,
  VirtualCluster,
  VirtualClusterClass,
  virtualClusterHook,
} from '../../hooks/virtual-cluster/index.ts'
import { pathOf } from '../../src/client/index.ts'
import { purge } from '../../src/client/tenants/purge.ts'
import { findLeftovers } from '../../src/client/tenants/retained.ts'
import { Secret } from '../../src/client/virtual-clusters/kinds.ts'
import { restore, setPaused } from '../../src/client/virtual-clusters/lifecycle.ts'
import { BarePods } from '../../src/companion/bare-pods.ts'
import { passOn } from '../../src/companion/owners.ts'
import { prepare, setup } from '../../src/companion/prepare.ts'
import { type Cluster, CONTROLLER, needsCluster, STRATEGIES, startCluster } from '../support/cluster.ts'
import { overlay } from '../support/overlays.ts'
import { until } from '../support/programs.ts'
import {
  create,
  FAULTY_SERVER,
  OWNER,
  object,
  pod,
  readyTenant,
  tenant,
  tier,
  tryCreate,
  verdict,
} from '../support/tenants.ts'
import { virtualCluster } from '../support/virtual-clusters.ts'

// No pod runs here. The tests call our in-pod steps with the pods' own accounts, and make vCluster's copies by hand.

const accountOf = (cluster: Cluster, { metadata: { namespace }, spec }: any) =>
  cluster.as(`system:serviceaccount:${namespace}:${spec.serviceAccountName}`, ['system:serviceaccounts'])

function setStatus(cluster: Cluster, kind: any, ref: any, status: unknown) {
  const [path, contentType] = [`${pathOf(kind, ref)}/status`, 'application/merge-patch+json']
  return cluster.client.request({ method: 'PATCH', path, body: { status }, contentType })
}

/** A quota that is made before Kubernetes has noticed the kind goes uncounted for five minutes, unless its limit changes. */
async function quotasCountTheKind({ client }: Cluster) {
  const count = 'count/virtualclusters.leasehold.dev'
  let limit = 0
  await until('quotas to count the kind', async () => {
    const probe = object('v1', 'ResourceQuota', 'kube-public', { spec: { hard: { [count]: String(++limit) } } })
    const { status }: any = await client.apply(ResourceQuota, probe)
    return status?.used?.[count]
  })
}

/** Takes a VirtualCluster through a start, and returns its control plane's pod. */
async function started(cluster: Cluster, ref: { name: string; namespace: string }) {
  const { client } = cluster
  const first: any = await until('the setup pod', async () => {
    const { status } = await client.get(VirtualCluster, ref)
    return client.find(Pod, { ...ref, name: `${status?.instance}-setup` })
  })
  const settings = JSON.parse(first.spec.containers[0].env[0].value)
  await until('the account', () => setup(accountOf(cluster, first), settings).then(() => true))
  await setStatus(cluster, Pod, first.metadata, { phase: 'Succeeded' })
  const own = { ...ref, name: settings.instance }
  await cluster.markReady(own)
  await cluster.reaches(VirtualCluster, ref)
  await cluster.gone(Pod, first.metadata)
  const main = await client.get(Pod, own)
  return { ref, own, settings, main, host: accountOf(cluster, main) }
}

async function running(cluster: Cluster, namespace: string, spec: object = {}, metadata: object = {}) {
  const wanted = virtualCluster(namespace, spec, metadata)
  await until('the quota to count the kind', () => create(cluster.as(OWNER), wanted))
  const vc = await started(cluster, wanted.metadata)
  const { instance, service } = vc.settings
  const copy = { name: `app-x-${instance}`, labels: { [SYNCED_LABEL]: instance }, ownerReferences: [service] }
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } }
  const copies = {
    pod: await create(vc.host, pod(namespace, {}, {}, copy)),
    claim: await create(vc.host, object('v1', 'PersistentVolumeClaim', namespace, { metadata: copy, spec: claim })),
    secret: await create(vc.host, object('v1', 'Secret', namespace, { metadata: copy })),
  }
  await passOn(vc.host, vc.settings, Pod, [copies.pod])
  const claims = async () => {
    const stored = await Promise.all(
      [vc.own, copies.claim.metadata].map((ref) => cluster.client.get(PersistentVolumeClaim, ref)),
    )
    return stored.map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp])
  }
  const before = await claims()
  return { ...vc, copies, survives: async (t: any) => t.same(await claims(), before, 'both claims are untouched') }
}

async function admission(t: any, cluster: Cluster) {
  const owner = cluster.as(OWNER)
  const rules = {
    runtimeClasses: ['kata'],
    nodeSelector: { pool: 'a' },
    tolerations: ['pool=a'],
    requiredLabels: ['cost'],
    storageClasses: ['fast'],
  }
  await cluster.apply(tier('one', { virtualClusters: 1, rules }))
  await Promise.all([readyTenant(cluster, tenant('none')), readyTenant(cluster, tenant('one', { tier: 'one' }))])
  t.match(await tryCreate(owner, virtualCluster('none')), /Tier default, rule virtualClusters/)
  const nodePool = { nodeSelector: { pool: 'a' }, tolerations: ['pool=a:NoSchedule'] }
  const within = { nodePool, podLabels: { cost: 'x' }, storage: { storageClassName: 'fast' } }
  for (const [rule, spoiled] of Object.entries({
    runtimeClasses: { runtimeClassName: 'runc' },
    priorityClasses: { priorityClassName: 'system-node-critical' },
    nodeSelector: { nodePool: { nodeSelector: { pool: 'b' } } },
    tolerations: { nodePool: { ...nodePool, tolerations: ['pool=b:NoSchedule'] } },
    requiredLabels: { podLabels: {} },
    storageClasses: { storage: {} },
  })) {
    t.match(await tryCreate(owner, virtualCluster('one', { ...within, ...spoiled })), `Tier one, rule ${rule}`)
  }
  for (const key of ['leasehold.dev/workspace', CONTROLLER_UID, SYNCED_LABEL]) {
    const podLabels = { ...within.podLabels, [key]: 'x' }
    t.match(await tryCreate(owner, virtualCluster('one', { ...within, podLabels })), /podLabels.*are reserved/, key)
  }
  await until('the quota to count the kind', () => create(owner, virtualCluster('one', within)))
  const { ref, own } = await started(cluster, { name: 'dev', namespace: 'one' })
  const second = virtualCluster('one', within, { name: 'second' })
  await t.resolves(until('the count to be reached', async () => /exceeded quota/.test(await tryCreate(owner, second))))
  const edit = (version: string) => verdict(owner.patch(VirtualCluster, ref, { spec: { version } }, { dryRun: true }))
  t.match(
    [await edit('1.33'), await edit('1.36'), await edit('1.35')],
    [/downgrade is refused/, /one minor version/, 'admitted'],
  )
  t.match(await verdict(owner.delete(Service, own)), /would go with this Service/)
  t.match(await verdict(owner.delete(VirtualCluster, ref, { propagationPolicy: 'Orphan' })), /control plane running/)
}

async function confinement(t: any, cluster: Cluster) {
  const account = cluster.as(CONTROLLER)
  const spec = { clusterIP: 'None', selector: { app: 'a' } }
  const service = (namespace: string, name: string, labels = {}) =>
    object('v1', 'Service', namespace, { metadata: { name, labels }, spec })
  const refused = /namespace default belongs to no Tenant, so Leasehold manages no Service/
  const marked = { [CONTROLLER_UID]: 'a-parent' }
  t.equal(await tryCreate(account, service('team', 'new')), 'admitted')
  await until('the policy', async () => refused.test(await tryCreate(account, service('default', 'new'))))
  t.match(await tryCreate(account, service('default', 'new', marked)), refused)

  const verdictsOn = async (given: object) => {
    const { metadata } = await create(cluster.client, given)
    const patch = (change: object) => verdict(account.patch(Service, metadata, change, { dryRun: true }))
    return [
      await patch({ spec: { selector: { app: 'b' } } }),
      await patch({ metadata: { labels: { ...marked, note: 'a' } } }),
      await verdict(account.delete(Service, metadata, { dryRun: true })),
    ]
  }
  t.match(await verdictsOn(service('default', 'theirs')), [refused, refused, refused])
  t.match(
    await verdictsOn(service('default', 'left', marked)),
    [refused, /^admitted$/, /^admitted$/],
    'its own, in a namespace that has left its tenant, can be let go but not redirected',
  )
}

async function companion(t: any, cluster: Cluster) {
  const { client } = cluster
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-'))
  t.teardown(() => rmSync(folder, { recursive: true }))
  const { host, settings, copies } = await running(cluster, 'team', { imagePullSecrets: ['pull'] }, { name: 'steps' })
  await t.rejects(prepare(host, settings, folder), /database is gone.*app-x-/)
  writeFileSync(join(folder, 'state.db'), '')
  await prepare(host, settings, folder)
  const { stdout } = await cluster.kubectl([
    'get',
    'sa',
    '-n',
    'team',
    `vc-workload-${settings.instance}`,
    '-o',
    'json',
  ])
  t.same(JSON.parse(stdout).imagePullSecrets, [{ name: 'pull' }])
  t.ok(await client.find(Pod, copies.pod.metadata), 'a restart leaves a workload alone')
  await passOn(host, settings, PersistentVolumeClaim, [copies.claim])
  t.equal((await client.get(PersistentVolumeClaim, copies.claim.metadata)).metadata.ownerReferences, undefined)

  // This API server stands in for the virtual one.
  const file = join(folder, 'pods.json')
  const [bare, spared] = await Promise.all(
    ['bare', 'spared'].map((name) => create(client, pod('team', {}, {}, { name }))),
  )
  const seen = [bare, spared].map((each) => ({
    ...each,
    status: { phase: 'Running', startTime: '2030-01-01T00:00:00Z' },
  }))
  await (await BarePods.open(file, [])).update(client, seen)
  const stillOnHost: any = { metadata: { annotations: { 'vcluster.loft.sh/object-uid': spared.metadata.uid } } }
  await (await BarePods.open(file, [stillOnHost])).update(client, seen)
  const resumed = await BarePods.open(file, [stillOnHost])
  for (const { metadata } of seen) await client.delete(Pod, metadata)
  await resumed.update(client, [])
  t.same((await client.get(Pod, bare.metadata)).spec, bare.spec, 'a bare pod that a pause stopped is made again')
  t.notOk(await client.find(Pod, spared.metadata), 'and one that its owner deleted is not')
}

// Much of each run is a wait for Kubernetes to notice the new kind.
t.jobs = STRATEGIES.length

for (const strategy of STRATEGIES) {
  t.test(`virtual clusters under ${strategy}`, needsCluster(), async (t) => {
    const policies = (await overlay('bundled')).filter(({ metadata }) => /^leasehold-confine-/.test(metadata.name))
    const cluster = await startCluster({ strategy, serve: FAULTY_SERVER, customize: (all) => [...policies, ...all] })
    t.teardown(cluster.stop)
    const { client } = cluster
    const owner = cluster.as(OWNER)
    await quotasCountTheKind(cluster)
    await cluster.apply(tier('many', { virtualClusters: 10 }))
    await readyTenant(cluster, tenant('team', { tier: 'many' }))
    const vc = await running(cluster, 'team')
    await cluster.garbageCollectorKnows(VirtualCluster, virtualCluster('team', { paused: true }, { name: 'collector' }))
    if (strategy === STRATEGIES[0]) {
      await t.test('the Tier and the version rule refuse at once', (t) => admission(t, cluster))
      await t.test("the bundled account writes Services only in tenants' namespaces", (t) => confinement(t, cluster))
      await t.test("the companion's steps", (t) => companion(t, cluster))
    }

    await t.test('nothing is written at rest, and stalls stop nothing', async (t) => {
      t.same(await cluster.writesDuringResyncs(virtualClusterHook, vc.ref, 3), [])
      const stalls: [string, object, object][] = [
        ['SizeNotOffered', { spec: { size: 'huge' } }, { spec: { size: null } }],
        ['VirtualClusterClassNotFound', { spec: { class: 'gone' } }, { spec: { class: 'default' } }],
        [
          'HookError',
          ...(['yes', null].map((crash) => ({ metadata: { annotations: { 'example.com/crash': crash } } })) as [
            object,
            object,
          ]),
        ],
      ]
      for (const [reason, spoil, mend] of stalls) {
        await owner.patch(VirtualCluster, vc.ref, spoil)
        await cluster.reaches(VirtualCluster, vc.ref, reason)
        await owner.patch(VirtualCluster, vc.ref, mend)
        await cluster.reaches(VirtualCluster, vc.ref)
      }
      await vc.survives(t)
      for (const { metadata } of [vc.main, vc.copies.pod])
        t.equal((await client.get(Pod, metadata)).metadata.uid, metadata.uid)
    })

    await t.test("a pause takes the workloads' pods and the account's rights", async (t) => {
      await setPaused(owner, vc.ref, true)
      await cluster.reaches(VirtualCluster, vc.ref, 'Paused')
      await t.resolves(cluster.gone(Pod, vc.copies.pod.metadata))
      t.notOk(await client.find(RoleBinding, { ...vc.ref, name: vc.settings.binding.name }))
      t.ok(await client.find(Secret, vc.copies.secret.metadata))
      await vc.survives(t)
      t.same(await cluster.writesDuringResyncs(virtualClusterHook, vc.ref, 2), [])
      await setPaused(owner, vc.ref, false)
      t.same((await started(cluster, vc.ref)).own, vc.own)
    })

    const left = async ({ own }: typeof vc) =>
      (await findLeftovers(owner, { namespace: 'team' })).filter(({ name }) => name.endsWith(own.name))
    const unlinked = ({ own }: typeof vc, kind: any) =>
      until(
        'the garbage collector to pass',
        async () => (await client.get(kind, own)).metadata.ownerReferences?.length === 1,
      )

    await t.test('a plain delete, a namesake, and the way back', async (t) => {
      t.same(await left(vc), [])
      await owner.delete(VirtualCluster, vc.ref)
      await cluster.gone(VirtualCluster, vc.ref)
      await cluster.gone(Secret, vc.copies.secret.metadata)
      await unlinked(vc, PersistentVolumeClaim)
      await until('the garbage collector to be refused', () =>
        cluster
          .writes()
          .some(({ uri, code }) => uri.includes(`claims/${vc.copies.claim.metadata.name}`) && code >= 400),
      )
      await vc.survives(t)

      await until('the quota', () => create(owner, virtualCluster('team', { version: '1.33' })))
      t.not((await started(cluster, vc.ref)).own.name, vc.own.name, 'a namesake starts empty')
      t.same(
        (await left(vc)).map(({ reason }) => reason),
        [`a workload's, in virtual cluster ${vc.own.name}`, 'VirtualCluster deleted'],
      )
      await t.rejects(restore(owner, vc.ref), /has reached 1.34/)
      await owner.patch(VirtualCluster, vc.ref, { spec: { version: '1.34' } })
      await until(
        'the upgrade to begin',
        async () => (await client.get(VirtualCluster, vc.ref)).status?.version === '1.34',
      )
      await restore(owner, vc.ref)
      await until(
        'the old data',
        async () => (await client.get(VirtualCluster, vc.ref)).status?.instance === vc.own.name,
      )
      t.same((await started(cluster, vc.ref)).own, vc.own)
      t.same(await left(vc), [])
      t.same(await cluster.writesDuringResyncs(virtualClusterHook, vc.ref, 2), [])
      await vc.survives(t)
    })

    await t.test('with its status lost, a downgrade stalls', async (t) => {
      await cluster.controller.stop()
      await setStatus(cluster, VirtualCluster, vc.ref, null)
      await owner.patch(VirtualCluster, vc.ref, { spec: { version: '1.33' } })
      cluster.controller.start()
      await cluster.reaches(VirtualCluster, vc.ref, 'DowngradeRefused')
      t.equal((await client.get(Pod, vc.own)).metadata.annotations?.[ANNOTATIONS.version], '1.34')
    })

    await t.test('a foreground delete, as a Git prune is, then a restore or a purge', async (t) => {
      const pruned = await running(cluster, 'team', { size: 'medium' }, { name: 'pruned' })
      const prune = async () => {
        await client.delete(VirtualCluster, pruned.ref, { propagationPolicy: 'Foreground' })
        await cluster.gone(VirtualCluster, pruned.ref)
        await cluster.gone(Pod, pruned.copies.pod.metadata)
        for (const kind of [PersistentVolumeClaim, Service]) await unlinked(pruned, kind)
      }
      await prune()
      await pruned.survives(t)
      t.ok(await client.find(Secret, pruned.copies.secret.metadata), 'vCluster sees no Secret go')
      await until('the quota', () => restore(owner, pruned.ref))
      t.match((await started(cluster, pruned.ref)).main.spec, {
        containers: [{ resources: { requests: { cpu: '500m' } } }],
      })
      await prune()
      const results = await purge(owner, await left(pruned), { namespace: 'team' })
      t.same(
        results.map(({ refusal }) => refusal),
        [undefined, undefined],
      )
      await t.resolves(cluster.gone(Secret, pruned.copies.secret.metadata))
    })

    await t.test('the deletion of our CRDs, which only that of the namespace outdoes', async (t) => {
      const crds = [VirtualClusterClass, VirtualCluster].map(({ plural }) => `${plural}.leasehold.dev`)
      t.match(await cluster.kubectl(['delete', 'crd', ...crds, '--timeout=90s']), { code: 0 })
      await cluster.gone(Pod, vc.own)
      await vc.survives(t)
      t.equal((await left(vc)).length, 2)
      const collector = cluster.as('system:kube-controller-manager', ['system:masters'])
      const tryDelete = () =>
        verdict(collector.delete(PersistentVolumeClaim, vc.copies.claim.metadata, { dryRun: true }))
      t.match(await tryDelete(), /claims outlive it/)
      // The delete of a claim that has gone would pass whatever the policy says.
      await client.patch(PersistentVolumeClaim, vc.copies.claim.metadata, {
        metadata: { finalizers: ['example.com/hold'] },
      })
      await client.delete(Namespace, { name: 'team' })
      await t.resolves(until('the policy to let go', async () => (await tryDelete()) === 'admitted'))
    })
  })
}
