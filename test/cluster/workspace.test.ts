import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { PersistentVolumeClaim as Claim, controllerOf, keeperOf, Namespace, Pod } from 'leasehold/sdk'
import t from 'tap'
import { parse } from 'yaml'
import { Tenant } from '../../hooks/tenant/index.ts'
import { Tier } from '../../hooks/tier/index.ts'
import { type Action, requestPatch, Workspace, WorkspaceClass, workspaceHook } from '../../hooks/workspace/index.ts'
import { pathOf, relink } from '../../src/client/index.ts'
import { type Cluster, needsCluster, STRATEGIES, startCluster } from '../support/cluster.ts'
import { ROOT, until } from '../support/programs.ts'
import { classOf, tools, workspaceOf } from '../support/workspaces.ts'

const example = (name: string) => parse(readFileSync(join(ROOT, `manifests/examples/${name}.yaml`), 'utf8'))
const SPEC = { editor: 'none', devfile: { components: [tools()] } }
const HOLD = 'example.com/hold'

/** One workspace, as its developer sees it. */
function handle(cluster: Cluster, name: string) {
  const ref = { name, namespace: 'payments' }
  const claimRef = { ...ref, name: `${name}-data` }
  const developer = cluster.as('ana@example.com', ['payments-devs'])
  const it = {
    ref,
    claimRef,
    developer,
    claim: () => cluster.client.get(Claim, claimRef),
    pod: () => cluster.client.get(Pod, ref),
    uids: async () => [(await it.claim()).metadata.uid, (await it.pod()).metadata.uid],
    reaches: (reason?: string) => cluster.reaches(Workspace, ref, reason),
    edit: (spec: object) => developer.patch(Workspace, ref, { spec }),
    async ask(action: Action, size?: string) {
      await developer.patch(Workspace, ref, requestPatch(await developer.get(Workspace, ref), action, new Date(), size))
    },
    async running() {
      await cluster.markReady(ref)
      return it.reaches()
    },
    async create(spec: object = SPEC) {
      await developer.create(Workspace, workspaceOf(name, spec))
      return it.running()
    },
    patchStatus(kind: any, target: object, status: object) {
      const path = `${pathOf(kind, target)}/status`
      return cluster.client.request({
        method: 'PATCH',
        path,
        body: { status },
        contentType: 'application/merge-patch+json',
      })
    },
  }
  return it
}

for (const strategy of STRATEGIES) {
  t.test(strategy, needsCluster(), async (t) => {
    const cluster = await startCluster({ strategy })
    t.teardown(cluster.stop)
    const { client } = cluster
    await cluster.apply(example('tenant'))
    await client.patch(
      Tier,
      { name: 'default' },
      { spec: { quota: { 'requests.storage': '1Ti' }, rules: { workspaceClasses: ['*'], storageClasses: ['*'] } } },
    )
    await cluster.reaches(Tenant, { name: 'payments' })

    await t.test('the example becomes Ready, and is then left alone', async (t) => {
      const api = handle(cluster, 'api')
      await api.developer.create(Workspace, example('workspace'))
      const { spec, status } = await api.running()
      t.same(spec.devfile, example('workspace').spec.devfile, 'the devfile is stored as written')
      t.match(status, { phase: 'Running', size: 'small', endpoints: [{ name: 'http', port: 8080 }] })
      t.match(await cluster.kubectl(['wait', '-n', 'payments', 'ws/api', '--for=condition=Ready']), { code: 0 })
      t.match((await cluster.kubectl(['explain', 'workspaceclass.spec.trust'])).stdout, 'certificate authorities')
      t.same(await cluster.writesDuringResyncs(workspaceHook, api.ref), [], 'while it runs')
      await api.ask('stop')
      await api.reaches('Stopped')
      t.same(await cluster.writesDuringResyncs(workspaceHook, api.ref), [], 'while it is stopped')
    })

    await t.test('a change waits for a restart', async (t) => {
      const it = handle(cluster, 'changed')
      await it.create()
      const [claim, pod] = await it.uids()
      await it.edit({ devfile: { components: [tools({ image: 'node:26' })] } })
      t.match((await it.reaches()).status, { restartPending: true })
      t.same(await it.uids(), [claim, pod])
      await it.ask('start', 'medium')
      await until('a new pod', async () => (await it.pod()).metadata.uid !== pod)
      t.notOk((await it.running()).status.restartPending)
      t.match((await it.pod()).spec?.containers.at(-1), { image: 'node:26', resources: { limits: { memory: '8Gi' } } })
      t.equal((await it.claim()).metadata.uid, claim)
      await it.ask('stop')
    })

    await t.test('Git and requests take turns, and the later one wins', async (t) => {
      const it = handle(cluster, 'turns')
      await it.create()
      await it.ask('stop')
      await it.reaches('Stopped')
      await cluster.apply(workspaceOf('turns', { ...SPEC, size: 'small', started: true }))
      t.ok(await it.reaches('Stopped'), 'another edit does not wake it')
      await it.edit({ started: false })
      await it.reaches('Stopped')
      await it.edit({ started: true })
      t.match((await it.running()).status, { phase: 'Running' })
      t.same(await cluster.writesDuringResyncs(workspaceHook, it.ref, 3), [])
    })

    await t.test('a bad devfile, a missing class and a dead hook cost nothing', async (t) => {
      const it = handle(cluster, 'sturdy')
      await cluster.apply(classOf('passing'))
      await it.create({ ...SPEC, class: 'passing' })
      const before = await it.uids()
      const claim = await it.claim()

      await it.edit({ devfile: { components: [tools({ memoryLimit: 'lots' })] } })
      const { status } = await it.reaches('InvalidDevfile')
      t.match(status, {
        phase: 'Running',
        conditions: [{ message: /^spec.devfile.components\[0].container.memoryLimit/ }],
      })
      await client.delete(WorkspaceClass, { name: 'passing' })
      await it.reaches('WorkspaceClassNotFound')
      t.same(await cluster.writesDuringResyncs(workspaceHook, it.ref, 3), [])

      await cluster.server.stop()
      await it.edit({ size: 'small' })
      await until('a failed sync', () => /sturdy.*connection refused/.test(cluster.log('metacontroller')))
      cluster.server.start()
      await it.reaches('WorkspaceClassNotFound')
      t.same(await it.uids(), before)
      t.same(await it.claim(), claim, 'the claim was never written')

      await it.ask('stop')
      await cluster.gone(Pod, it.ref)
      await until('Stopped', async () => (await client.get(Workspace, it.ref)).status?.phase === 'Stopped')
      t.has(await it.claim(), { metadata: { uid: claim.metadata.uid }, spec: claim.spec }, 'it still stops')
    })

    await t.test('a claim grows, and never shrinks', async (t) => {
      const it = handle(cluster, 'growing')
      const storageClass = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', provisioner: 'example.com/none' }
      await cluster.apply(
        { ...storageClass, metadata: { name: 'elastic' }, allowVolumeExpansion: true },
        classOf('elastic', { storage: { storageClassName: 'elastic' } }),
        {
          apiVersion: 'v1',
          kind: 'PersistentVolume',
          metadata: { name: 'elastic' },
          spec: {
            storageClassName: 'elastic',
            capacity: { storage: '10Gi' },
            accessModes: ['ReadWriteOnce'],
            csi: { driver: 'example.com', volumeHandle: 'elastic' },
            claimRef: it.claimRef,
          },
        },
      )
      await it.create({ ...SPEC, class: 'elastic' })
      await until('the claim to bind', async () => (await it.claim()).status?.phase === 'Bound')
      await it.edit({ storage: '12.5Gi' })
      await until('growth', async () => (await it.claim()).spec?.resources?.requests?.storage === '12800Mi')
      t.match((await it.reaches()).status.warnings, [/holds 10Gi and has yet to grow to 12800Mi/])
      await it.edit({ storage: '1Gi', class: 'default' })
      await it.reaches()
      t.same(await cluster.writesDuringResyncs(workspaceHook, it.ref, 3), [])
      t.equal((await it.claim()).spec?.resources?.requests?.storage, '12800Mi')
    })

    await t.test('an evicted pod comes back', async (t) => {
      const it = handle(cluster, 'evicted')
      await it.create()
      const [, first] = await it.uids()
      await it.patchStatus(Pod, it.ref, { phase: 'Failed', reason: 'Evicted', message: 'The node was low on memory.' })
      await until('a new pod', async () => (await it.pod()).metadata.uid !== first)
      t.match((await it.running()).status, { phase: 'Running', retries: 1 })
    })

    await t.test('a pod over quota is named', async (t) => {
      const it = handle(cluster, 'greedy')
      const devfile = { components: [tools({ cpuRequest: 900 })] }
      await it.developer.create(Workspace, workspaceOf('greedy', { ...SPEC, devfile }))
      t.match((await it.reaches('PodRefused')).status.conditions[0].message, 'Pod payments/greedy')
      await it.edit(SPEC)
      t.ok(await it.running(), 'and starts once it fits')
    })

    await t.test("somebody else's claim is never mounted", async (t) => {
      const it = handle(cluster, 'namesake')
      const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '10Gi' } } }
      await it.developer.create(Claim, { apiVersion: 'v1', kind: Claim.kind, metadata: it.claimRef, spec } as any)
      await it.developer.create(Workspace, workspaceOf('namesake', SPEC))
      await it.reaches('ClaimRefused')
      t.notOk(await client.find(Pod, it.ref))
      t.notOk((await it.claim()).metadata.ownerReferences)
    })

    await t.test('a namespace with a running workspace can be deleted', async (t) => {
      const ref = { name: 'app', namespace: 'doomed' }
      await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: ref.namespace } })
      await client.create(Workspace, workspaceOf(ref.name, SPEC, ref.namespace))
      await cluster.markReady(ref)
      await client.delete(Namespace, { name: ref.namespace })
      await t.resolves(cluster.gone(Namespace, { name: ref.namespace }))
    })

    await cluster.garbageCollectorKnows(Workspace, workspaceOf('probe', { started: false }))
    for (const propagationPolicy of ['Background', 'Foreground'] as const) {
      await t.test(`the claim outlives a ${propagationPolicy} delete, and the same name finds it`, async (t) => {
        const it = handle(cluster, propagationPolicy.toLowerCase())
        await it.create()
        const { uid } = (await it.claim()).metadata
        // With no kubelet, a finalizer stands in for a pod that takes its time.
        await client.patch(Pod, it.ref, { metadata: { finalizers: [HOLD] } })
        await it.developer.delete(Workspace, it.ref, { propagationPolicy })
        await until('the pod to be ending', async () => (await it.pod()).metadata.deletionTimestamp)
        t.ok(await client.find(Workspace, it.ref), 'the Workspace waits for its pod')
        await client.patch(Pod, it.ref, { metadata: { finalizers: null } })
        await cluster.gone(Workspace, it.ref)
        await until('the claim to be let go', async () => !controllerOf(await it.claim()))
        t.ok(keeperOf(await it.claim()))
        t.notOk((await it.claim()).metadata.deletionTimestamp)

        const again = await it.developer.create(Workspace, workspaceOf(it.ref.name, SPEC))
        if (strategy === 'dynamic-apply') await relink(it.developer, workspaceHook as any, again, await it.claim())
        await it.running()
        t.equal((await it.claim()).metadata.uid, uid)
        t.equal(controllerOf(await it.claim())?.uid, again.metadata.uid)
        t.same(await cluster.writesDuringResyncs(workspaceHook, it.ref, 3), [])
      })
    }
  })
}
