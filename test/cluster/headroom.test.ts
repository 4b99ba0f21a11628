import { Pod, typeOf } from 'leasehold/sdk'
import t from 'tap'
import {
  DAYS,
  DaemonSet,
  Headroom,
  headroomHook,
  HEADROOM_NAMESPACE as namespace,
  ReplicationController,
} from '../../hooks/headroom/index.ts'
import { hooks } from '../../hooks/index.ts'
import { WorkspaceClass } from '../../hooks/workspace/index.ts'
import { CONTROLLER, needsCluster, STRATEGIES, startCluster } from '../support/cluster.ts'
import { overlay } from '../support/overlays.ts'
import { leasehold, until } from '../support/programs.ts'
import { classOf } from '../support/workspaces.ts'

const ref = { name: 'spare' }
const sizes = [
  { name: 'small', resources: { requests: { cpu: '0.49', memory: '0.9375Gi' } } },
  { name: 'gpu', resources: { limits: { 'nvidia.com/gpu': 1 } } },
]
const tolerations = [{ key: 'dev', operator: 'Exists', value: '' }]

for (const strategy of STRATEGIES) {
  t.test(`Headroom under ${strategy}`, needsCluster(), async (t) => {
    const confinement = (await overlay('bundled')).filter(({ metadata }) => /^leasehold-confine-/.test(metadata.name))
    const cluster = await startCluster({ strategy, customize: (all) => [...confinement, ...all] })
    t.teardown(cluster.stop)
    const { client } = cluster
    const edit = (spec: object) => client.patch(Headroom, ref, { spec })
    const pods = (count: number, matching = /./) =>
      until(`${count} placeholders`, async () => {
        const all = await client.list(Pod, { namespace })
        return all.length === count && all.every((pod) => matching.test(JSON.stringify(pod.spec))) && all
      })
    await cluster.apply(classOf('dev', { sizes, tolerations, imagePullSecrets: ['b', 'a'] }), {
      ...typeOf(Headroom),
      metadata: ref,
      spec: { class: 'dev', replicas: 2, prePull: {} },
    })

    await t.test('placeholders are admitted, and at rest nothing is written', async (t) => {
      for (const { metadata, spec } of await pods(2)) {
        t.match(spec, { priority: -10, containers: [{ resources: { requests: { cpu: '500m' } } }] })
        await cluster.markReady(metadata)
      }
      t.match((await cluster.reaches(Headroom, ref)).status, { replicas: 2, readyReplicas: 2, pulled: '0/0' })
      t.same(await cluster.writesDuringResyncs(headroomHook, ref, 3), [])
      const [puller]: any = await client.list(DaemonSet, { namespace })
      const pod = { ...typeOf(Pod), metadata: { name: 'trial', namespace }, spec: puller.spec.template.spec }
      await t.resolves(client.create(Pod, pod, { dryRun: true }), 'the pre-pull pod is restricted too')
    })

    await t.test('a new shape replaces them', async (t) => {
      await edit({ size: 'gpu', zones: ['a', 'b'], replicas: 3 })
      await t.resolves(pods(3, /nvidia/))
      await client.patch(WorkspaceClass, { name: 'dev' }, { spec: { tolerations: null, imagePullSecrets: null } })
      await t.resolves(pods(3, /^(?!.*"dev")/))
      t.same(await cluster.writesDuringResyncs(headroomHook, ref, 3), [])
    })

    await t.test('a refusal is reported, and a stall lets them go', async (t) => {
      await client.patch(WorkspaceClass, { name: 'dev' }, { spec: { runtimeClassName: 'absent' } })
      t.match((await cluster.reaches(Headroom, ref, 'PlaceholdersRefused')).status.conditions[0].message, /absent/)
      await client.patch(WorkspaceClass, { name: 'dev' }, { spec: { runtimeClassName: null } })
      await pods(3)
      await edit({ timeZone: 'Berlin' })
      await cluster.reaches(Headroom, ref, 'InvalidTimeZone')
      await t.resolves(pods(0))
      t.same(await cluster.writesDuringResyncs(headroomHook, ref, 3), [])
    })

    await t.test('the account has no say over these kinds elsewhere', async (t) => {
      const account = cluster.as(CONTROLLER)
      const message = /only in the namespace leasehold-headroom/
      for (const kind of [ReplicationController, DaemonSet] as any[]) {
        const [{ spec }]: any = await client.list(kind, { namespace })
        const theirs = { ...typeOf(kind), metadata: { name: 'theirs', namespace: 'default' }, spec }
        await t.rejects(account.create(kind, theirs), { message })
        await client.create(kind, theirs)
        await t.rejects(account.patch(kind, theirs.metadata, { metadata: { labels: { a: 'b' } } }), { message })
        await t.rejects(account.delete(kind, theirs.metadata), { message })
      }
    })

    await t.test('a window opens with no event to prompt it, and deletion leaves nothing', async (t) => {
      const clock = (minutes: number) => new Date(Date.now() + minutes * 60_000).toISOString().slice(11, 16)
      const windows = [{ days: DAYS, start: clock(11.2), end: clock(60), replicas: 4 }]
      await edit({ timeZone: 'UTC', replicas: 0, windows })
      await t.resolves(pods(4))
      await client.delete(Headroom, ref)
      await t.resolves(pods(0))
    })
  })
}

t.test('commands that look at every hook do without the component', needsCluster(), async (t) => {
  const cluster = await startCluster({ hooks: hooks.filter((hook) => !hook.behaviour.optional) })
  t.teardown(cluster.stop)
  t.match(await leasehold(['adopt', '--all', '--yes', '--kubeconfig', cluster.kubeconfig]), { code: 0 })
})
