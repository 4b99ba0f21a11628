import { execFileSync, spawn } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { PersistentVolumeClaim, Pod } from 'leasehold/sdk'
import t from 'tap'
import { parse } from 'yaml'
import { personalTenantName, Tenant } from '../../hooks/tenant/index.ts'
import { AGENT_CONTAINER, trashedAt, Workspace } from '../../hooks/workspace/index.ts'
import { pathOf } from '../../src/client/index.ts'
import { readProfile } from '../../src/client/workspaces/profile.ts'
import { type Cluster, needsCluster, STRATEGIES, startCluster } from '../support/cluster.ts'
import { commit, PLAIN_GIT, repository } from '../support/git-repositories.ts'
import { CLI, daemon, leasehold, needs, until } from '../support/programs.ts'
import { gitServer, projectFolder } from '../support/projects.ts'

const [DEV, VIEWER, NEWCOMER] = ['dev@example.com', 'viewer@example.com', 'new@example.com']
const namespace = personalTenantName(DEV)
const APP = { name: 'app', namespace }
const CLAIM = { name: 'app-data', namespace }
const devfile = (image: string) =>
  `schemaVersion: 2.2.2\ncomponents:\n  - name: tools\n    container: {image: "${image}"}\n`

function tenant(name: string, spec: object) {
  return { apiVersion: Tenant.apiVersion, kind: 'Tenant', metadata: { name }, spec }
}

async function setUp(t: any, strategy: (typeof STRATEGIES)[number]) {
  const cluster = await startCluster({ strategy, users: { [DEV]: [], [VIEWER]: [], [NEWCOMER]: [] } })
  t.teardown(cluster.stop)
  const members = [
    { kind: 'User', name: DEV, role: 'developer' },
    { kind: 'User', name: VIEWER, role: 'viewer' },
  ]
  const team = [...members, { kind: 'Group', name: 'payments-devs', role: 'developer' }]
  await cluster.apply(
    tenant(namespace, { members }),
    tenant('payments', { members: team, quota: { 'requests.cpu': '2' } }),
  )
  for (const name of [namespace, 'payments']) await cluster.reaches(Tenant, { name })
  await until('the aggregated roles', () => cluster.as(DEV).list(Workspace, { namespace }))
  const home = dirname(projectFolder(t))
  const app = repository(join(home, 'team/app'), { 'devfile.yaml': devfile('node:22') })
  repository(join(home, 'other/app'), { 'README.md': 'another project of the same name' })
  const { url } = await gitServer(t, home)
  const cli = (args: string[], { user = DEV, input = '' } = {}) =>
    leasehold(args, { input, env: { ...PLAIN_GIT, HOME: home, KUBECONFIG: cluster.kubeconfigs[user] } })
  /** Runs a command that waits for a pod, and plays the kubelet for the first pod that is new. */
  const withPod = async (args: string[], play = () => cluster.markReady(APP)) => {
    const old = await cluster.client.find(Pod, APP)
    const finished = cli(args)
    const made = until(
      'a new pod',
      async () => ((await cluster.client.get(Pod, APP)).metadata.uid ?? '') !== old?.metadata.uid,
    )
    await Promise.race([made.then(play), finished.then(({ stderr }) => Promise.reject(new Error(stderr)))])
    return finished
  }
  return { cluster, cli, withPod, home, app, url, source: `${url}/team/app.git` }
}

type Setting = Awaited<ReturnType<typeof setUp>>

function setPodStatus(cluster: Cluster, status: object) {
  const contentType = 'application/merge-patch+json'
  return cluster.client.request<void>({
    method: 'PATCH',
    path: `${pathOf(Pod, APP)}/status`,
    body: { status },
    contentType,
  })
}

const container = (name: string, more: object) => ({
  name,
  image: 'x',
  imageID: '',
  ready: false,
  restartCount: 0,
  ...more,
})

async function deleteAndReturn(t: any, { cluster, cli, withPod, source, url }: Setting) {
  const { uid } = (await cluster.client.get(PersistentVolumeClaim, CLAIM)).metadata
  const probe = {
    ...(await cluster.client.get(Workspace, APP)),
    metadata: { name: 'probe', namespace },
    spec: { started: false },
  }
  await cluster.garbageCollectorKnows(Workspace, probe)
  t.match(await cli(['delete', 'app', 'ap']), { code: 1, stderr: 'no workspace "ap"' })
  t.match(await cli(['delete', 'app', '--dry-run=server']), { code: 0, stdout: 'app deleted (server dry run)' })
  t.notOk(trashedAt(await cluster.client.get(PersistentVolumeClaim, CLAIM)), 'neither of those did anything')
  t.match(await cli(['delete', 'app']), { code: 0, stdout: 'app deleted\n', stderr: 'in the trash' })
  t.notOk(await cluster.client.find(Workspace, APP))
  t.ok(trashedAt(await cluster.client.get(PersistentVolumeClaim, CLAIM)))
  t.match(await cli(['up', `${url}/other/app`, '-d']), { code: 1, stderr: /deleted workspace "app" holds .*team\/app/ })
  t.match(await withPod(['up', source, '-d']), { code: 0, stderr: 'with the files that an earlier one' })
  const claim = await cluster.client.get(PersistentVolumeClaim, CLAIM)
  t.equal(claim.metadata.uid, uid, 'the same claim')
  t.notOk(trashedAt(claim), 'is no longer trash')
}

t.test(`a developer's day, under ${STRATEGIES[0]}`, needsCluster(), async (t) => {
  const setting = await setUp(t, STRATEGIES[0])
  const { cluster, cli, withPod, app, source, url, home } = setting
  const current = () => cluster.client.get(Workspace, APP)

  await t.test('dry runs change nothing', async (t) => {
    const offline = await leasehold(['up', '--dry-run', source], { env: PLAIN_GIT })
    t.same(parse(offline.stdout).spec.devfile.projects, [{ name: 'app', git: { remotes: { origin: source } } }])
    const checked = await cli(['up', source, '--dry-run=server', '-o', 'json'])
    t.match(JSON.parse(checked.stdout), { metadata: APP, spec: { class: 'default' } })
    t.match(await cli(['list']), { code: 0, stdout: /^$/, stderr: `No workspaces in ${namespace}` })
  })

  await t.test('up goes to their own tenant, and shows its steps', async (t) => {
    const result = await withPod(['up', source, '--detach'])
    t.match(result, {
      code: 0,
      stdout: 'app is running',
      stderr: /Using app\/devfile.yaml\n.*was created\n +\d+\.\ds {2}\w/,
    })
    t.match((await cli(['list', '-o', 'wide'])).stdout, /^NAME +PHASE .*\napp +Running +\d+s +small .*team\/app\n$/)
    t.equal((await cli(['list', '-o', 'name'], { user: DEV })).stdout, 'workspace.leasehold.dev/app\n')
    t.match(await cli(['up', source, '-d']), { code: 0, stderr: 'exists already' })
    t.match(await cli(['up', `${url}/other/app`, '-d']), { code: 1, stderr: 'Choose a name with --name' })
  })

  await t.test('a changed devfile waits for a restart', async (t) => {
    const image = async () =>
      (await cluster.client.get(Pod, APP)).spec?.containers.find(({ name }) => name === 'tools')?.image
    commit(app, { 'devfile.yaml': devfile('node:24') })
    t.match(await cli(['up', source, '-d']), {
      code: 0,
      stderr: /was updated.*A change waits for `leasehold restart app`/s,
    })
    t.equal(await image(), 'node:22')
    t.match(await withPod(['restart']), { code: 0, stdout: 'app is running\n' })
    t.equal(await image(), 'node:24')
  })

  await t.test('stop, start and a new size leave the spec to Git', async (t) => {
    const { generation } = (await current()).metadata
    t.match(await cli(['stop', 'app']), { code: 0, stdout: 'app is stopped\n' })
    t.notOk(await cluster.client.find(Pod, APP))
    t.match(await cli(['logs']), { code: 1, stderr: 'it is Stopped' })
    t.match(await cli(['start', '--size', 'huge']), { code: 1, stderr: /no size "huge"; it has small, medium/ })
    await cluster.reaches(Workspace, APP, 'Stopped')
    t.equal((await withPod(['start', '--size', 'medium'])).code, 0)
    t.match(await current(), { metadata: { generation }, status: { phase: 'Running', size: 'medium' } })
  })

  await t.test('a failed clone and postStart show their last lines, and the workspace is usable', async (t) => {
    const problems = [
      { reason: 'CloneFailed', message: 'could not fetch app', output: 'fatal: Authentication failed' },
      { reason: 'PostStartFailed', message: 'the command seed failed', output: '\x1b[2Jone\ntwo' },
    ]
    const lastState = { terminated: { exitCode: 0, message: JSON.stringify({ problems }) } }
    const state = { running: {} }
    const containerStatuses = [
      container('tools', { ready: true, state }),
      container(AGENT_CONTAINER, { state, lastState }),
    ]
    const { code, stderr } = await withPod(['restart'], () =>
      setPodStatus(cluster, { phase: 'Running', containerStatuses }),
    )
    t.equal(code, 0)
    t.match(stderr, 'could not fetch app\n  | fatal: Authentication failed\n')
    t.match(stderr, 'seed failed\n  | one\n  | two\n')
    t.match(stderr, 'leasehold profile set')
  })

  await t.test('trouble has a name', async (t) => {
    const containerStatuses = [
      container('tools', { state: { waiting: { reason: 'ErrImagePull', message: 'not found' } } }),
    ]
    const pull = await withPod(['restart'], () => setPodStatus(cluster, { containerStatuses }))
    t.match(pull, { code: 1, stderr: /app: ImagePullFailed: cannot pull .*not found/ })
    t.equal((await withPod(['start'])).code, 0, 'start replaces a failed pod')
    const quota = await cli(['up', source, '-n', 'payments', '--size', 'large', '-d'])
    t.match(quota, { code: 1, stderr: /app: PodRefused: .*exceeded quota.*requests.cpu/ })
    t.match(await cli(['start', '-n', 'payments', '--size', 'small', '--timeout', '4s']), {
      code: 1,
      stderr: 'TimedOut',
    })
    await until('a size that fits to mend it', () => cluster.client.find(Pod, { name: 'app', namespace: 'payments' }))
    t.match(await cli(['up', source, '--name', 'b', '--class', 'gpu']), {
      code: 1,
      stderr: /the class must be one of: default/,
    })
    t.match(await cli(['up', `${url}/team/absent.git`]), { code: 1, stderr: /cannot read .*absent.git.*not found/ })
    t.match(await cli(['list'], { user: NEWCOMER }), { code: 1, stderr: `${NEWCOMER} has no tenant of their own` })
    t.match(await cli(['stop', '-n', namespace], { user: VIEWER }), { code: 1, stderr: 'cannot patch resource' })
    t.match(await cli(['run', 'biuld']), { code: 1, stderr: 'no command "biuld"' })
  })

  await t.test('open tells of a late problem, and ends when the workspace stops', async (t) => {
    const log = join(home, 'open.log')
    const env = { KUBECONFIG: cluster.kubeconfigs[DEV] }
    const opened = daemon(process.execPath, [CLI, 'open', '--no-browser'], log, env)
    t.teardown(() => opened.stop())
    const said = (pattern: RegExp) =>
      until(`open to say ${pattern}`, () => pattern.exec(readFileSync(log, 'utf8'))?.[0])
    const link = await said(/http:\S+/)
    t.same([(await fetch(link)).status, (await fetch(new URL('/', link))).status], [200, 403])
    const message = JSON.stringify({
      problems: [{ reason: 'PostStartFailed', message: 'seed failed', output: 'late' }],
    })
    const agent = container(AGENT_CONTAINER, {
      state: { running: {} },
      lastState: { terminated: { exitCode: 0, message } },
    })
    await setPodStatus(cluster, {
      containerStatuses: [container('tools', { ready: true, state: { running: {} } }), agent],
    })
    await said(/seed failed\n {2}\| late/)
    await cli(['stop'])
    await said(/app was stopped/)
    await t.rejects(fetch(link))
    t.equal((await withPod(['start'])).code, 0)
  })

  await t.test('the ssh entry keeps what the configuration had, and is written once', async (t) => {
    t.match(await cli(['ssh', '--print-config']), { code: 0, stdout: `Host app.${namespace}.leasehold\n  User user\n` })
    const config = join(home, '.ssh/config')
    writeFileSync(config, 'Host *\n  User other\n')
    for (const _ of [1, 2]) t.equal((await cli(['ssh', '--setup'])).stdout, `app.${namespace}.leasehold\n`)
    t.equal(readFileSync(config, 'utf8'), 'Include leasehold/*.conf\n\nHost *\n  User other\n')
    const entry = join(home, `.ssh/leasehold/app.${namespace}.leasehold.conf`)
    const read = execFileSync('ssh', ['-G', '-T', '-F', entry, `app.${namespace}.leasehold`], { encoding: 'utf8' })
    t.match(read, `ssh app --stdio --namespace ${namespace} --kubeconfig ${cluster.kubeconfigs[DEV]} --context test\n`)
  })

  await t.test('profile keeps secrets out of sight, and asks in a shared namespace', async (t) => {
    const stored = async (where: string) => {
      const { stdout } = await cluster.kubectl(['get', 'secret', 'leasehold-profile', '-n', where, '-o', 'json'])
      const data = Object.entries<string>(stdout ? (JSON.parse(stdout).data ?? {}) : {})
      return Object.fromEntries(data.map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]))
    }
    const set = (input: string, ...args: string[]) => cli(['profile', 'set', ...args], { input })
    const results = [
      await set('s3cret/1\r\n', '--name', 'Dév', '--email', DEV, '--git-host', 'git.example.com', '--git-user', DEV),
      await set('s3cret2', '--git-host', 'https://github.com/team/app'),
      await set('s3cret3\n', '--git-host', 'git.example.com', '--token-stdin'),
      await cli(['profile', 'show']),
      await set('', '--git-host', 'github.com', '--token=s3cret'),
      await set('s3cret', '--git-host', 'github.com', '-n', 'payments'),
    ]
    t.same(
      results.map(({ code }) => code),
      [0, 0, 0, 0, 1, 1],
    )
    t.notMatch(JSON.stringify(results), 's3cret')
    t.match(results[5]?.stderr, /payments is shared with Group payments-devs\..*--yes/s)
    const credentials = 'https://oauth2:s3cret2@github.com\nhttps://dev%40example.com:s3cret3@git.example.com\n'
    t.same(await stored(namespace), { name: 'Dév', email: DEV, 'git-credentials': credentials })
    t.same(await stored('payments'), {})
    await set('s3cret', '--git-host', 'github.com', '-n', 'payments', '--yes')
    t.same(await stored('payments'), { 'git-credentials': 'https://oauth2:s3cret@github.com\n' })
    await cli(['profile', 'unset', 'token', 'name', '--git-host', 'git.example.com'])
    t.same(await stored(namespace), { email: DEV, 'git-credentials': 'https://oauth2:s3cret2@github.com\n' })
  })

  await t.test('at a terminal it asks first, and does not show the token', needs('script'), async (t) => {
    const answering = async (...answers: [prompt: string, typed: string][]) => {
      const command = `${process.execPath} ${CLI} profile set -n payments --git-host typed.example.com`
      const env = { PATH: process.env.PATH, HOME: home, KUBECONFIG: cluster.kubeconfigs[DEV] }
      const terminal = spawn('script', ['-qec', command, '/dev/null'], { env })
      let screen = ''
      for await (const chunk of terminal.stdout) {
        screen += chunk
        if (answers[0] && screen.includes(answers[0][0])) terminal.stdin.write(`${answers.shift()?.[1]}\r`)
      }
      terminal.stdin.end()
      return screen
    }
    t.match(await answering(['[y/N]', '']), 'nothing was changed')
    const screen = await answering(['[y/N]', 'y'], ['Token for', 's3cret'])
    t.match(screen, 'stored for https://typed.example.com')
    t.notMatch(screen, 's3cret')
    t.match((await readProfile(cluster.client, 'payments')).values.credentials, ':s3cret@typed.example.com\n')
  })

  await t.test('delete keeps the files, and up brings them back', (t) => deleteAndReturn(t, setting))
})

t.test(`up relinks a kept claim under ${STRATEGIES[1]}`, needsCluster(), async (t) => {
  const setting = await setUp(t, STRATEGIES[1])
  t.equal((await setting.withPod(['up', setting.source, '-d'])).code, 0)
  await deleteAndReturn(t, setting)
})
