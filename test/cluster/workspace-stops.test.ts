import { PersistentVolumeClaim, Pod, ResourceQuota } from 'leasehold/sdk'
import t from 'tap'
import { Tenant } from '../../hooks/tenant/index.ts'
import {
  type Action,
  lastUsed,
  requestPatch,
  Workspace,
  WorkspaceClass,
  workspaceHook,
} from '../../hooks/workspace/index.ts'
import { pathOf, type Ref } from '../../src/client/index.ts'
import { needsCluster, STRATEGIES, startCluster } from '../support/cluster.ts'
import { leasehold, until } from '../support/programs.ts'
import { API_VERSION, classOf, tools, workspaceOf } from '../support/workspaces.ts'

const OWNER = 'dev@example.com'
const SPEC = { editor: 'ssh', devfile: { components: [tools()] } }
const ALL_DAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun']
const object = (kind: string, name: string, spec: object) => ({
  apiVersion: API_VERSION,
  kind,
  metadata: { name },
  spec,
})

for (const strategy of STRATEGIES) {
  t.test(`stopping and starting under ${strategy}`, needsCluster(), async (t) => {
    const cluster = await startCluster({ strategy, users: { [OWNER]: [] } })
    t.teardown(cluster.stop)
    const { client } = cluster
    const members = [{ kind: 'User', name: OWNER, role: 'owner' }]
    const tier = (more: object) => object('Tier', 'few', { rules: { workspaceClasses: ['*'] }, ...more })
    await cluster.apply(tier({ runningWorkspaces: 1 }), classOf('brief', { timeouts: { runSeconds: 5 } }))
    for (const name of ['idle', 'limited', 'frozen', 'thawed']) {
      await cluster.apply(object('Tenant', name, { tier: 'few', members }))
      await cluster.reaches(Tenant, { name })
    }
    const create = async (name: string, namespace: string, spec: object = {}) => {
      await cluster.apply(workspaceOf(name, { ...SPEC, ...spec }, namespace))
      return { name, namespace }
    }
    const ask = async (ref: Ref, action: Action) =>
      client.patch(Workspace, ref, requestPatch(await client.get(Workspace, ref), action, new Date()))
    const patchStatus = (kind: any, ref: Ref, status: object | null) =>
      client.request({
        method: 'PATCH',
        path: `${pathOf(kind, ref)}/status`,
        body: { status },
        contentType: 'application/merge-patch+json',
      })
    /** Returns a time that is no later than the report. */
    const reportIdle = async (ref: Ref) => {
      const { containerStatuses = [] } = (await client.get(Pod, ref)).status ?? {}
      const terminated = { exitCode: 0, message: '{"problems":[],"idle":true}' }
      const before = Math.floor(Date.now() / 1000) * 1000
      await patchStatus(Pod, ref, {
        containerStatuses: containerStatuses.with(0, { ...(containerStatuses[0] as any), lastState: { terminated } }),
      })
      return before
    }
    const cli = (namespace: string, ...args: string[]) =>
      leasehold([...args, '-n', namespace, '--kubeconfig', cluster.kubeconfigs[OWNER] as string])

    await t.test('an idle stop outlasts lost status and a restart of Metacontroller', async (t) => {
      const ref = await create('app', 'idle')
      await cluster.markReady(ref)
      await cluster.reaches(Workspace, ref)
      const reportedAfter = await reportIdle(ref)
      const { status } = await cluster.reaches(Workspace, ref, 'Stopped')
      t.equal(status.lastStop.reason, 'Idle')
      const used = async () =>
        lastUsed(
          await client.get(Workspace, ref),
          await client.get(PersistentVolumeClaim, { ...ref, name: 'app-data' }),
        )
      const before = await used()
      t.ok(Number(before) >= reportedAfter)

      await cluster.controller.stop()
      await patchStatus(Workspace, ref, null)
      t.same(await used(), before)
      cluster.controller.start()
      t.same((await cluster.reaches(Workspace, ref, 'Stopped')).status.lastStop, status.lastStop)
      t.same(await used(), before)
      t.same(await cluster.writesDuringResyncs(workspaceHook as any, ref, 3), [], 'nothing is written at rest')
      await ask(ref, 'start')
      await cluster.markReady(ref)
      t.equal((await cluster.reaches(Workspace, ref)).metadata.generation, 1, 'a start wakes it, with the same spec')
      t.equal(await used(), undefined)
      t.same(await cluster.writesDuringResyncs(workspaceHook as any, ref, 3), [])
    })

    await t.test(
      'nor does either make it look old while it runs, or between the stamp and the end of its pod',
      async (t) => {
        const ref = { name: 'app', namespace: 'idle' }
        const claim = () => client.get(PersistentVolumeClaim, { ...ref, name: 'app-data' })
        const used = async () => lastUsed(await client.get(Workspace, ref), await claim())
        const upsets = {
          'lost status': () => patchStatus(Workspace, ref, null),
          'a restart': async () => {
            await cluster.controller.stop()
            await patchStatus(Workspace, ref, { phase: 'Stopped', since: '2001-01-01T00:00:00Z', conditions: null })
            cluster.controller.start()
          },
        }
        const through = async (reason: string, expected: Date | undefined) => {
          for (const [what, upset] of Object.entries(upsets)) {
            await upset()
            t.same(await used(), expected, `${reason}, just after ${what}`)
            const { status } = await cluster.reaches(Workspace, ref, reason)
            t.same([await used(), (await client.get(Pod, ref)).metadata.uid], [expected, pod.metadata.uid], 'and later')
            t.ok(Date.parse(status.since) >= Date.parse(pod.metadata.creationTimestamp ?? ''))
          }
        }
        // The finalizer stands in for processes that are slow to end.
        const pod = await client.patch(Pod, ref, { metadata: { finalizers: ['example.com/slow'] } })
        await through('Running', undefined)
        const reportedAfter = await reportIdle(ref)
        await until('the deletion of the pod', async () => (await client.get(Pod, ref)).metadata.deletionTimestamp)
        const stamped = await used()
        t.ok(Number(stamped) >= reportedAfter)
        await through('Stopping', stamped)
        await client.patch(Pod, ref, { metadata: { finalizers: null } })
        const { status } = await cluster.reaches(Workspace, ref, 'Stopped')
        t.same([new Date(status.lastStop.at), await used()], [stamped, stamped])
      },
    )

    await t.test("a class's limits on schedules need a real time zone", async (t) => {
      const create = (schedules: object) =>
        client.create(WorkspaceClass, classOf('hours', { schedules }), { dryRun: true })
      await t.rejects(create({ stop: '20:00' }), /need a timeZone/)
      await t.rejects(create({ stop: '20:00', timeZone: 'Berlin' }), /IANA time zone/)
      await t.resolves(create({ stop: '20:00', timeZone: 'Europe/Berlin' }))
      await t.resolves(create({ startDays: [] }))
    })

    await t.test('the maximum run time ends a pod that says nothing', async (t) => {
      const ref = await create('brief', 'thawed', { class: 'brief' })
      t.equal((await cluster.reaches(Workspace, ref, 'Stopped')).status.lastStop.reason, 'MaxRunTime')
      t.notOk(await client.find(Pod, ref))
    })

    await t.test('the limit on running workspaces holds against an owner with kubectl', async (t) => {
      const first = await create('first', 'limited')
      const { spec } = await until('the pod', () => client.find(Pod, first))
      const second = await create('second', 'limited')
      await cluster.reaches(Workspace, second, 'PodRefused')
      t.match((await cli('limited', 'start', 'second')).stderr, /exceeded quota: leasehold-running-workspaces/)
      const owner = cluster.as(OWNER)
      const quota = { name: 'leasehold-running-workspaces', namespace: 'limited' }
      await t.rejects(owner.delete(ResourceQuota, quota), /belongs to Leasehold|forbidden/)
      await t.rejects(
        owner.patch(ResourceQuota, quota, { spec: { hard: { pods: '9' } } }),
        /belongs to Leasehold|forbidden/,
      )
      await t.rejects(owner.patch(Pod, first, { spec: { activeDeadlineSeconds: null } }), /activeDeadlineSeconds/)
      const other = {
        metadata: { name: 'other', namespace: 'limited' },
        spec: { ...spec, activeDeadlineSeconds: undefined },
      }
      await t.resolves(owner.create(Pod, { apiVersion: 'v1', kind: 'Pod', ...other } as any), 'other pods do not count')
      await ask(first, 'stop')
      await t.resolves(until('the second pod', () => client.find(Pod, second)))
    })

    await t.test('a schedule starts a workspace, unless its tenant is frozen', async (t) => {
      const start = new Date(Date.now() + 80_000).toISOString().slice(11, 16)
      const schedule = { timeZone: 'UTC', start, days: ALL_DAYS }
      const [frozen, thawed] = [
        await create('app', 'frozen', { schedule }),
        await create('app', 'thawed', { schedule }),
      ]
      for (const ref of [frozen, thawed]) {
        await until('the pod', () => client.find(Pod, ref))
        await ask(ref, 'stop')
        t.match((await cluster.reaches(Workspace, ref, 'Stopped')).status.nextStart, `T${start}:00Z`)
      }
      await client.patch(Tenant, { name: 'frozen' }, { spec: { frozen: true } })
      await until('the scheduled pod', () => client.find(Pod, thawed), 180)
      await cluster.reaches(Workspace, frozen, 'PodRefused')
      t.notOk(await client.find(Pod, frozen))
      t.match((await cli('frozen', 'list')).stdout, 'Tenant frozen is frozen, so its workspaces do not start')
    })

    await cluster.apply(tier({}))
    await t.resolves(cluster.gone(ResourceQuota, { name: 'leasehold-running-workspaces', namespace: 'idle' }))
  })
}
