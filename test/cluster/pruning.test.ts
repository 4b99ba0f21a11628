import { once } from 'node:events'
import { mkdirSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join, relative } from 'node:path'
import { json } from 'node:stream/consumers'
import { PersistentVolumeClaim as Claim, controllerOf, Namespace, Pod } from 'leasehold/sdk'
import t from 'tap'
import { FROZEN_LABEL, Tenant } from '../../hooks/tenant/index.ts'
import { Tier } from '../../hooks/tier/index.ts'
import { requestPatch, trashedAt, Workspace, WorkspaceClass } from '../../hooks/workspace/index.ts'
import { DAY_MS, KEEP, noticeOf } from '../../hooks/workspace/pruning.ts'
import packageJson from '../../package.json' with { type: 'json' }
import { Client, loadConnection, pathOf, type Request } from '../../src/client/index.ts'
import { Event } from '../../src/client/sync-error.ts'
import { applyWorkspace, deleteWorkspace } from '../../src/client/workspaces/lifecycle.ts'
import { emptyClaim } from '../../src/client/workspaces/trash.ts'
import { parseDocuments } from '../../src/files/index.ts'
import { ConfigMap, LEDGER } from '../../src/pruner/ledger.ts'
import { type Line, prune } from '../../src/pruner/prune.ts'
import { needsCluster, STRATEGIES, type Strategy, startCluster } from '../support/cluster.ts'
import { leasehold, ROOT, until } from '../support/programs.ts'
import { classOf, tools, workspaceOf } from '../support/workspaces.ts'

const DEV = 'dev@example.com'
const PRUNER = 'system:serviceaccount:leasehold-system:leasehold-pruner'
const namespace = 'payments'
const ref = (name: string) => ({ name, namespace })
const claimRef = (name: string) => ref(`${name}-data`)
const SPEC = { class: 'brief', started: false, editor: 'none', devfile: { components: [tools()] } }
const BRIEF = { enabled: true, retentionDays: 1, noticeDays: 1 }

async function webhookServer(t: any) {
  const hook = { url: '', code: 200, calls: [] as any[] }
  const server = createServer(async (request, response) => {
    hook.calls.push({ authorization: request.headers.authorization, ...((await json(request)) as object) })
    response.writeHead(hook.code, { Location: '/sign-in' }).end()
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  t.teardown(() => server.close().closeAllConnections())
  hook.url = `http://127.0.0.1:${(server.address() as any).port}/`
  return hook
}

async function setUp(t: any, strategy: Strategy) {
  const cluster = await startCluster({ strategy, users: { [DEV]: [] } })
  t.teardown(cluster.stop)
  const { client, folder } = cluster
  const own = join(folder, 'install')
  mkdirSync(own)
  const components = [relative(own, join(ROOT, 'manifests/components/pruner'))]
  writeFileSync(join(own, 'kustomization.yaml'), JSON.stringify({ components }))
  const built = await cluster.kubectl(['kustomize', own])
  // The CronJob is checked, and never runs: there is no kubelet.
  const component: any[] = parseDocuments(built.stdout, 'pruner').map(({ value }) => value)
  const install = () => cluster.apply(...component)
  await install()
  const members = [{ kind: 'User', name: DEV, role: 'developer' }]
  await cluster.apply(
    { apiVersion: Tenant.apiVersion, kind: 'Tenant', metadata: { name: namespace }, spec: { members } },
    classOf('brief', { pruning: BRIEF, storage: { size: '1Gi' } }),
  )
  const quota = { 'requests.storage': '1Ti', persistentvolumeclaims: 50 }
  await client.patch(Tier, { name: 'default' }, { spec: { quota, rules: { workspaceClasses: ['*'] } } })
  await cluster.reaches(Tenant, { name: namespace })
  const developer = cluster.clientOf(DEV)
  await until('the roles', () => developer.create(Workspace, workspaceOf('probe', SPEC), { dryRun: true }))
  await cluster.garbageCollectorKnows(Workspace, workspaceOf('probe', { class: 'none' }))
  const token = await cluster.kubectl(['create', 'token', LEDGER.name, '-n', LEDGER.namespace])
  const kubeconfig = cluster.writeKubeconfig(token.stdout.trim())
  const webhook = await webhookServer(t)
  let now = Date.now()
  const it = {
    cluster,
    client,
    developer,
    webhook,
    component,
    install,
    requests: [] as Request[],
    /** Runs before each of the pruner's requests. */
    interfere: async (_request: Request): Promise<unknown> => undefined,
    pruner: new (class extends Client {
      override async stream(request: Request) {
        it.requests.push(request)
        await it.interfere(request)
        return super.stream(request)
      }
    })(loadConnection({ kubeconfig })) as Client,
    cli: (...args: string[]) =>
      leasehold([...args, '-n', namespace], { env: { HOME: folder, KUBECONFIG: cluster.kubeconfigs[DEV] } }),
    pruneCommand: (...args: string[]) =>
      leasehold(['prune', ...args], {
        env: { KUBECONFIG: kubeconfig, LEASEHOLD_WEBHOOK_URL: webhook.url, LEASEHOLD_WEBHOOK_TOKEN: 'sesame' },
      }),
    /** A run of a daily pruner, some days after the last. Returns the last outcome by object name. */
    async runAfter(days: number, limit = 50) {
      now += days * DAY_MS
      const outcomes: Record<string, string> = {}
      const report = ({ name, outcome, detail }: Line) => Object.assign(outcomes, { [name]: `${outcome}: ${detail}` })
      const limits = { workspaces: limit, claims: limit }
      it.requests.length = 0
      await prune(it.pruner, { now: new Date(now), limits, maxGapMs: DAY_MS, report, warn() {} })
      return outcomes
    },
    async stopped(name: string, metadata: object = {}, spec: object = {}) {
      await developer.create(Workspace, {
        ...workspaceOf(name, { ...SPEC, ...spec }),
        metadata: { ...ref(name), ...metadata },
      })
      await until('its stop', async () => (await it.claim(name)).metadata.annotations?.['leasehold.dev/stopped'])
      return cluster.reaches(Workspace, ref(name), 'Stopped')
    },
    claim: (name: string) => client.get(Claim, claimRef(name)),
    async start(name: string) {
      await developer.patch(
        Workspace,
        ref(name),
        requestPatch(await client.get(Workspace, ref(name)), 'start', new Date()),
      )
    },
    mount: (name: string) =>
      until('a pod', () =>
        developer.create(Pod, {
          apiVersion: 'v1',
          kind: 'Pod',
          metadata: ref(`reads-${name}`),
          spec: {
            securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
            containers: [
              {
                name: 'reader',
                image: 'node:24',
                securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
              },
            ],
            volumes: [{ name: 'files', persistentVolumeClaim: { claimName: `${name}-data` } }],
          },
        } as any),
      ),
  }
  return it
}

type Setting = Awaited<ReturnType<typeof setUp>>

async function restoreAndPurge(t: any, { cluster, client, cli, stopped, claim, mount }: Setting) {
  const mine = { labels: { team: 'cards' }, annotations: { [KEEP]: 'true' } }
  const ownership = { owner: DEV, sharedWith: [{ kind: 'Group', name: 'cards' }] }
  const { spec } = await stopped('app', mine, { storage: '3Gi', ...ownership })
  const { uid } = (await claim('app')).metadata
  t.match(await cli('restore', 'app'), { code: 1, stderr: 'exists, and has its files' })
  t.match(await cli('delete', 'app'), { code: 0, stderr: 'leasehold restore' })
  t.match((await cli('restore')).stdout, /\napp +\d+s +3Gi/)
  t.match(await cli('restore', 'ap'), { code: 1, stderr: 'has no "ap"' })
  t.match(await cli('restore', 'app', '--dry-run=server'), { code: 0, stdout: 'server dry run' })
  t.notOk(await client.find(Workspace, ref('app')))
  t.match(await cli('restore', 'app'), { code: 0, stdout: 'app restored' })
  const back = await cluster.reaches(Workspace, ref('app'), 'Stopped')
  t.same(back.spec, { ...spec, ...ownership })
  t.same({ labels: back.metadata.labels, annotations: back.metadata.annotations }, mine)
  t.equal((await claim('app')).metadata.uid, uid, 'the same claim')
  t.equal(controllerOf(await claim('app'))?.uid, back.metadata.uid)
  t.notOk((await claim('app')).metadata.annotations?.['leasehold.dev/trash'])

  t.match(await cli('delete', 'app', '--purge'), { code: 1, stderr: 'pass --yes' })
  t.match(await cli('delete', 'app', 'ap', '--purge', '-y'), { code: 1, stderr: 'no workspace "ap"' })
  t.match(await cli('delete', 'app', '--purge', '--dry-run=server'), { code: 0 })
  t.ok(await client.find(Workspace, ref('app')), 'none of those deleted it')
  const pod = await mount('app')
  t.match(await cli('delete', 'app', '--purge', '-y'), { code: 1, stderr: 'kept: the pod reads-app mounts' })
  t.notOk((await claim('app')).metadata.deletionTimestamp)
  await client.delete(Pod, pod.metadata)
  t.match(await cli('delete', 'app', '--purge', '-y'), { code: 0, stdout: 'with its files' }, 'from the trash')
  await cluster.gone(Claim, claimRef('app'))

  await stopped('app')
  await cli('start', 'app', '--no-wait')
  await cluster.markReady(ref('app'))
  t.match(await cli('delete', 'app', '--purge', '-y'), { code: 0, stdout: 'with its files' }, 'while it runs')
  await cluster.gone(Claim, claimRef('app'))
}

t.test(STRATEGIES[0], needsCluster(), async (t) => {
  const it = await setUp(t, STRATEGIES[0])
  const { cluster, client, developer, webhook, runAfter, pruneCommand } = it
  const workspace = (name: string) => client.get(Workspace, ref(name))
  const announced = (name: string) => until('the status', async () => (await workspace(name)).status?.pruneAfter)
  const UNUSED = ['a', 'b', 'c', 'd', 'e', 'f', 'g']
  await t.test('restore and purge', (t) => restoreAndPurge(t, it))
  await Promise.all([
    ...UNUSED.map((name) => it.stopped(name)),
    it.stopped('kept', { annotations: { [KEEP]: 'true' } }),
    it.stopped('git', { labels: { 'kustomize.toolkit.fluxcd.io/name': 'dev' } }),
    it.stopped('off', {}, { class: 'default' }),
    it.stopped('lost'),
  ])
  await developer.delete(Workspace, ref('lost'))
  await cluster.gone(Workspace, ref('lost'))
  await cluster.quiet()

  await t.test('dry runs only report', async (t) => {
    t.match(await pruneCommand('--dry-run'), { code: 0, stdout: /notified +workspace payments\/a: .*\(dry run\)/ })
    t.notOk((await client.get(ConfigMap, LEDGER)).data)
    await client.patch(WorkspaceClass, { name: 'brief' }, { spec: { pruning: { dryRun: true } } })
    t.match(await pruneCommand(), { code: 0, stdout: /kept +workspace payments\/a: dry run/ })
    await client.patch(WorkspaceClass, { name: 'brief' }, { spec: { pruning: { dryRun: false } } })
    t.notOk(noticeOf(await workspace('a')))
    t.same(webhook.calls, [])
  })

  await t.test('a notice that the webhook did not take does not count', async (t) => {
    webhook.code = 302
    t.match(await pruneCommand(), { code: 1, stdout: /failed +workspace payments\/a: the webhook answered 302/ })
    t.same(JSON.parse((await client.get(ConfigMap, LEDGER)).data?.['ledger.json'] ?? '').waits, {})
    webhook.code = 200
    webhook.calls.length = 0
    await Promise.all(UNUSED.map(announced))
    await cluster.quiet()
  })

  await t.test('the notice reaches status, an Event, the list and the webhook', async (t) => {
    const { code, stdout, stderr } = await pruneCommand()
    t.same([code, stderr.includes('7 notified')], [0, true], stdout)
    t.match(stdout, /kept +workspace payments\/git: unused, but Flux Kustomization dev declares it/)
    t.match(stdout, /kept +workspace payments\/kept: /)
    t.match(stdout, /kept +claim payments\/lost-data: .* not marked as trash/)
    t.notMatch(stdout, 'payments/off')
    const after = noticeOf(await workspace('a'))?.after
    await until('the status', async () => (await announced('a')) === after)
    const events = await developer.list(Event, { namespace, fieldSelector: 'reason=PruneNotice,involvedObject.name=a' })
    t.ok(events.some(({ message }) => message?.includes(`deleted after ${after}`)))
    t.match((await it.cli('list')).stdout, /\na +Stopped .*will be deleted after/)
    t.match(
      webhook.calls.find(({ name }) => name === 'a'),
      { authorization: 'Bearer sesame', reason: 'PruneNotice', pruneAfter: after, members: [{ name: DEV }] },
    )
    await it.install()
    t.match(await pruneCommand('-o', 'json'), { code: 0, stdout: '{"outcome":"waiting"', stderr: '7 waiting' })
    t.equal(webhook.calls.length, 7, 'once each, even after the component is applied again')
  })

  await t.test('a jump of the clock deletes nothing, and a run at rest only lists', async (t) => {
    t.match(await runAfter(365), { a: /^waiting/ })
    t.equal(it.requests.length, 8, 'five lists, and the ledger')
    t.match(await runAfter(1), { a: /^waiting/ })
    await runAfter(0.5)
    await cluster.quiet()
  })

  await t.test('those started or mounted at the last moment survive, and the limit holds', async (t) => {
    await it.mount('c')
    it.interfere = async ({ method, path }) => {
      if (method === 'DELETE' && path === pathOf(Workspace, ref('a'))) await it.start('a')
      // A scheduled start touches the claim first.
      const unstamp = { metadata: { annotations: { 'leasehold.dev/stopped': null } } }
      if (path === pathOf(Claim, claimRef('b'))) await client.patch(Claim, claimRef('b'), unstamp)
    }
    const outcomes = await runAfter(1, 0)
    t.same(new Set(UNUSED.map((name) => outcomes[name]?.split(':')[0])), new Set(['limited']))
    t.match(await runAfter(0), { a: /^kept: it changed/, b: /^kept: it changed/, c: /^kept: the pod/, d: /^deleted/ })
    it.interfere = async () => {}
    for (const name of ['a', 'b', 'c']) {
      t.notOk((await workspace(name)).metadata.deletionTimestamp)
      t.notOk(trashedAt(await it.claim(name)))
    }
    await cluster.markReady(ref('a'))
    t.notOk((await cluster.reaches(Workspace, ref('a'))).status.pruneAfter)
    for (const name of ['d', 'e', 'f', 'g']) await cluster.gone(Workspace, ref(name))
    await cluster.quiet()
    t.match(await runAfter(0), { a: /^withdrawn/, 'd-data': /^waiting/ })
  })

  await t.test('trash is emptied after seven days, unless it is wanted', async (t) => {
    await client.patch(WorkspaceClass, { name: 'brief' }, { spec: { pruning: { enabled: false } } })
    for (let days = 1; days <= 7; days++) t.match(await runAfter(1), { 'g-data': /^waiting/ })
    await it.mount('d')
    await cluster.quiet()
    it.interfere = async ({ method, path }) => {
      if (method === 'DELETE' && path === pathOf(Claim, claimRef('e'))) await it.cli('restore', 'e')
    }
    t.match(await runAfter(1, 1), {
      'd-data': /^kept: the pod/,
      'e-data': /^kept: it changed/,
      'f-data': /^emptied/,
      'g-data': /^limited/,
      'lost-data': /^kept/,
    })
    t.match(await runAfter(0.5, 1), { 'g-data': /^limited/, 'd-data': /^waiting/ }, 'the limit is for the whole day')
    await cluster.gone(Claim, claimRef('f'))
    await cluster.reaches(Workspace, ref('e'), 'Stopped')
    for (const name of ['d', 'e', 'g', 'lost']) t.notOk((await it.claim(name)).metadata.deletionTimestamp, name)
  })

  await t.test('a claim is not emptied under a Workspace that is made at the last moment', async (t) => {
    const trashed = async (name: string) => {
      await deleteWorkspace(developer, await it.stopped(name))
      await cluster.gone(Workspace, ref(name))
      return until('the claim to be let go', async () => !controllerOf(await it.claim(name)) && it.claim(name))
    }
    const [applied, upped, emptied] = await Promise.all([trashed('applied'), trashed('upped'), trashed('emptied')])
    // Otherwise it would adopt the claims, which fails the pruner's precondition by itself.
    await cluster.controller.stop()
    const emptyWhile = async (claim: Claim, meanwhile: () => Promise<unknown>) => {
      it.interfere = async ({ method }) => {
        if (method !== 'DELETE') return
        it.interfere = async () => {}
        await meanwhile()
      }
      return emptyClaim(it.pruner, claim)
    }
    const apply = async () => {
      await developer.apply(Workspace, workspaceOf('applied', SPEC))
      const isRefused = () => it.pruner.delete(Claim, applied.metadata, { dryRun: true }).then(() => false, String)
      t.match(await until('the API server to see it', isRefused), 'whose Workspace exists')
    }
    t.equal(await emptyWhile(applied, apply), 'the workspace applied exists')

    // Here the pruner deletes after `up` has seen the claim, and before the Workspace is there.
    const up = (name: string, when: string, meanwhile: () => Promise<unknown>) => {
      const racing = new (class extends Client {
        override async stream(request: Request) {
          if (request.method === when) await meanwhile()
          return super.stream(request)
        }
      })(loadConnection({ kubeconfig: cluster.kubeconfigs[DEV] }))
      return applyWorkspace(racing, workspaceOf(name, SPEC), { named: true })
    }
    const tooLate = () => t.rejects(emptyClaim(it.pruner, upped), { code: 409 })
    t.match(await up('upped', 'POST', tooLate), { outcome: 'restored' })
    const first = () => emptyClaim(it.pruner, emptied)
    t.match(await up('emptied', 'PATCH', first), { outcome: 'created' }, 'if the pruner was first, up says so')
    cluster.controller.start()
    for (const { metadata } of [applied, upped]) {
      t.match((await client.get(Claim, metadata)).metadata, { uid: metadata.uid, deletionTimestamp: undefined })
    }
    await cluster.reaches(Workspace, ref('emptied'), 'Stopped')
  })

  await t.test('a freeze stops the clock', async (t) => {
    await client.patch(Tenant, { name: namespace }, { spec: { frozen: true } })
    await until(
      'the freeze',
      async () => (await client.get(Namespace, { name: namespace })).metadata.labels?.[FROZEN_LABEL],
    )
    t.match(await runAfter(1), { 'g-data': 'kept: its tenant is frozen' })
  })

  await t.test('so does a namespace that its Tenant has left', async (t) => {
    await client.patch(Tenant, { name: namespace }, { spec: { frozen: false, namespaces: [] } })
    t.match(await runAfter(1), { 'g-data': 'kept: no Tenant lists its namespace' })
    await client.patch(Tenant, { name: namespace }, { spec: { namespaces: null } })
    await cluster.reaches(Tenant, { name: namespace })
    t.match(await runAfter(1), { 'g-data': /^waiting/ })
  })

  await t.test("the CronJob's pod is of this version, and passes restricted Pod Security", async (t) => {
    const { spec } = it.component.find(({ kind }) => kind === 'CronJob').spec.jobTemplate.spec.template
    t.equal(spec.containers[0].image, `localhost/leasehold:${packageJson.version}`)
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' }
    await client.patch(Namespace, { name: LEDGER.namespace }, { metadata: { labels } })
    await t.resolves(client.create(Pod, { apiVersion: 'v1', kind: 'Pod', metadata: LEDGER, spec } as any))
  })

  await t.test('its account can do nothing else', async (t) => {
    const { pruner } = it
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } }
    const database = { name: 'database', namespace: 'default' }
    await cluster.apply({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: database, spec })
    await t.rejects(pruner.delete(Claim, database), /only the claims of workspaces/)
    await t.rejects(pruner.delete(Claim, claimRef('lost')), /may delete only/)
    await t.rejects(pruner.delete(Workspace, ref('off')), /may delete only/)
    await t.rejects(pruner.patch(Workspace, ref('off'), { spec: { editor: 'ssh' } }), /may change only/)
    await t.rejects(
      pruner.patch(Workspace, ref('kept'), { metadata: { annotations: { [KEEP]: null } } }),
      /change only/,
    )
    t.ok(cluster.writes().some(({ user }) => user === PRUNER))
    const ledger = { path: pathOf(ConfigMap, LEDGER) }
    await t.rejects(developer.request(ledger), { code: 403 })
  })
})

t.test(STRATEGIES[1], needsCluster(), async (t) => {
  const it = await setUp(t, STRATEGIES[1])
  await t.test('restore and purge', (t) => restoreAndPurge(t, it))
  await t.test('what the pruner deleted can be restored, and is then in use', async (t) => {
    await it.stopped('old')
    await it.developer.patch(Workspace, ref('old'), { spec: { editor: 'absent' } })
    await it.cluster.reaches(Workspace, ref('old'), 'EditorNotFound')
    await it.cluster.quiet()
    t.match(await it.runAfter(1), { old: /^notified/ })
    await until(
      'its status, though stalled',
      async () => (await it.client.get(Workspace, ref('old'))).status?.pruneAfter,
    )
    await it.runAfter(1)
    await it.cluster.quiet()
    t.match(await it.runAfter(1), { old: /^deleted/ })
    await it.cluster.gone(Workspace, ref('old'))
    const { uid } = (await it.claim('old')).metadata
    t.match(await it.cli('restore', 'old'), { code: 0 })
    await it.developer.patch(Workspace, ref('old'), { spec: { editor: 'none' } })
    await it.start('old')
    await it.cluster.markReady(ref('old'))
    await it.cluster.reaches(Workspace, ref('old'))
    t.equal((await it.claim('old')).metadata.uid, uid)
    t.same(await it.runAfter(1), {})
  })
  await t.test('one that never got a claim is told, and then deleted', async (t) => {
    await it.developer.create(Workspace, workspaceOf('stalled', { ...SPEC, started: true, editor: 'absent' }))
    await it.cluster.reaches(Workspace, ref('stalled'), 'EditorNotFound')
    await it.cluster.quiet()
    t.notOk(await it.client.find(Claim, claimRef('stalled')))
    t.match(await it.runAfter(1), { stalled: /^notified/ })
    await until('its status', async () => (await it.client.get(Workspace, ref('stalled'))).status?.pruneAfter)
    t.match(await it.runAfter(1), { stalled: /^waiting/ })
    await it.cluster.quiet()
    t.match(await it.runAfter(1), { stalled: /^deleted: .* it had no files/ })
    await it.cluster.gone(Workspace, ref('stalled'))
  })
  await t.test("a restored workspace does not bear Git's marks", async (t) => {
    const labels = {
      'kustomize.toolkit.fluxcd.io/name': 'dev',
      'kustomize.toolkit.fluxcd.io/namespace': 'flux',
      a: 'b',
    }
    const annotations = { 'argocd.argoproj.io/tracking-id': 'dev:leasehold.dev/Workspace:payments/declared' }
    await deleteWorkspace(it.developer, await it.stopped('declared', { labels, annotations }))
    await it.cluster.gone(Workspace, ref('declared'))
    const { metadata } = JSON.parse((await it.cli('restore', 'declared', '-o', 'json')).stdout)
    t.same([metadata.labels, metadata.annotations], [{ a: 'b' }, undefined])
  })
})
