import { finalize, type Hook, render, toObjectMaps } from 'leasehold/sdk'
import t from 'tap'
import { workspaceHook } from '../../hooks/workspace/index.ts'
import { envOf, later, NOW, podStatus, rendered, running, UP } from '../support/workspace-hook.ts'
import { classOf, exec, gitProject, tools, workspaceOf } from '../support/workspaces.ts'

// What users of DevWorkspace Operator and Eclipse Che have reported, each as an input that we must get right.

const hook = workspaceHook as Hook
const STORAGE_TYPE = 'controller.devfile.io/storage-type'
const childrenOf = (name: string, devfile: object): any[] =>
  render(hook, workspaceOf(name, { devfile }), { now: NOW }).children

t.test('changing the storage type shows the same files', async (t) => {
  for (const type of ['per-user', 'per-workspace', 'ephemeral']) {
    const { main, pod, status } = rendered({ attributes: { [STORAGE_TYPE]: type } })
    const { name, subPath } = main.volumeMounts.find(({ mountPath }: any) => mountPath === '/projects')
    const { persistentVolumeClaim } = pod.spec.volumes.find((volume: any) => volume.name === name)
    t.same([persistentVolumeClaim, subPath], [{ claimName: 'app-data' }, 'projects'], type)
    t.equal(/storage-type is ignored/.test(status.warnings), type === 'ephemeral')
  }
  const it = running({})
  it.class = classOf('default', { storage: { storageClassName: 'other', size: '1Gi' } })
  t.same(it.sync().claim.spec, it.claim.spec)
  it.workspace.spec = { devfile: { components: [{ name: 'projects', volume: { ephemeral: true } }] } }
  t.equal(it.sync().reason, 'WouldHideFiles')
})

t.test('two workspaces share no claim and no Service', async (t) => {
  const endpoints = [{ name: 'postgresql', targetPort: 5432, attributes: { discoverable: true } }]
  const children = ['a', 'b'].flatMap((name) => childrenOf(name, { components: [tools({ endpoints })] }))
  t.same(
    children.map(({ kind, metadata }) => `${kind} ${metadata.name}`),
    ['PersistentVolumeClaim a-data', 'Pod a', 'PersistentVolumeClaim b-data', 'Pod b'],
  )
  t.same(children[1].spec.hostAliases, [{ ip: '127.0.0.1', hostnames: ['postgresql'] }])
})

t.test("an administrator's change restarts nobody", async (t) => {
  const it = running({})
  it.class = classOf('default', { timeouts: { startSeconds: 5 } })
  t.match(it.sync(), { phase: 'Running', status: { restartPending: undefined } })
  it.class = classOf('default', { env: { NEW: '1' } })
  t.match(it.sync(), { phase: 'Running', pod: Object, status: { restartPending: true } })
})

t.test('deletion waits for the pod alone, with no Job, class or claim', async (t) => {
  const { workspace, pod, claim } = running()
  const deleted = (object: any) => ({
    ...object,
    metadata: { ...object.metadata, deletionTimestamp: NOW.toISOString() },
  })
  const answer = (...children: any[]) =>
    finalize(hook, { parent: deleted(workspace), children: toObjectMaps(children), related: {} }, NOW).response
  t.match(answer(pod), { finalized: false, children: { length: 0 }, status: { phase: 'Stopping' } })
  t.ok(answer().finalized)
  t.ok(answer(deleted(claim)).finalized, 'as in a namespace that is being deleted')
})

t.test('a claim deleted under a running workspace ends in no deadlock', async (t) => {
  const it = running()
  it.claim.metadata.deletionTimestamp = NOW.toISOString()
  t.match(it.sync(), { phase: 'Running', status: { warnings: [/copy them now/] } })
  it.pod = undefined
  t.notOk(it.sync().pod, 'no new pod holds it')
})

t.test('the order of a map changes nothing', async (t) => {
  const pod = (...pairs: [string, string][]) => {
    const map = Object.fromEntries(pairs)
    const projects = [{ name: 'app', git: { remotes: map, checkoutFrom: { remote: 'a' } } }]
    return JSON.stringify(rendered({ projects }, {}, { env: map, imagePullSecrets: Object.keys(map) }).pod)
  }
  t.equal(pod(['a', '1'], ['b', '2'], ['c', '3']), pod(['c', '3'], ['b', '2'], ['a', '1']))
})

t.test('an unknown variable keeps the editor', async (t) => {
  const { main, config, status } = rendered({ components: [tools({ env: [{ name: 'A', value: '{{missing}}' }] })] })
  t.match(
    [envOf(main).A, config.editor, status.warnings],
    ['{{missing}}', Object, [/env\[0].value: the variable "missing"/]],
  )
})

t.test('no volume still means a claim of some size', async (t) => {
  const size = (...sizes: string[]) =>
    rendered({ components: sizes.map((size, n) => ({ name: `v${n}`, volume: { size } })) }).claim.spec.resources
      .requests.storage
  t.same([size(), size('1Gi'), size('8Gi', '4.5Gi')], ['10Gi', '10Gi', '12800Mi'])
})

t.test('a stock image is kept alive', async (t) => {
  const devfile = { components: [tools({ image: 'maven' })] }
  t.same(rendered(devfile).main.command, ['/leasehold/tools/bin/runner'])
  t.same(rendered(devfile, { editor: 'none' }, { idle: { seconds: 0 } }).main.command, ['tail', '-f', '/dev/null'])
})

t.test('a failed clone or postStart is in status, with its last lines, and the pod stays', async (t) => {
  for (const reason of ['CloneFailed', 'PostStartFailed']) {
    const it = running({})
    const problems = [{ reason, message: 'it failed', output: 'last words' }]
    const agent = { state: { terminated: { exitCode: 0, message: JSON.stringify({ problems }) } } }
    it.pod.status = podStatus({ tools: UP, 'leasehold-agent': agent })
    t.match(it.sync(), { phase: 'Running', reason, pod: Object, status: { problems } })
  }
})

t.test('a composite may be a postStart command', async (t) => {
  const commands = [exec('a', 'true'), { id: 'all', composite: { commands: ['a'] } }]
  t.same(rendered({ components: [tools()], commands, events: { postStart: ['all'] } }).config.postStart, ['all'])
})

t.test('an invalid devfile gets its own message', async (t) => {
  t.equal(envOf(rendered({ components: [tools({ env: [{ name: 'A', value: true }] })] }).main).A, 'true')
  t.match(
    rendered({ components: [tools({ endpoints: [{ name: 'Web', targetPort: 80 }] })] }).message,
    /endpoints\[0].name: .*lower-case.*"Web"/,
  )
  t.match(rendered({ projects: [gitProject('a'.repeat(64), 'url')] }).message, /projects\[0].name: .*at most 63/)
})

t.test('a public endpoint is published nowhere without sign-in', async (t) => {
  const endpoints = [{ name: 'web', targetPort: 80, exposure: 'public', secure: true }]
  t.same(
    childrenOf('app', { components: [tools({ endpoints })] }).map(({ kind }) => kind),
    ['PersistentVolumeClaim', 'Pod'],
  )
})

t.test('an unchanged workspace gets the same answer later', async (t) => {
  for (const started of [true, false]) {
    const it = running({})
    if (!started) Object.assign(it, { pod: undefined, workspace: { ...it.workspace, spec: { started } } })
    it.claim = it.observe(it.sync().claim)
    t.equal(JSON.stringify(it.sync()), JSON.stringify(it.sync(later(86_400))))
  }
})
