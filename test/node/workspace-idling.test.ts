import { spawn } from 'node:child_process'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { lastUsed } from '../../hooks/workspace/index.ts'
import { repository } from '../support/git-repositories.ts'
import { LocalCluster, localClusterMissing } from '../support/local-cluster.ts'
import { busybox, standIn } from '../support/local-cluster-images.ts'
import { CLI, needs } from '../support/programs.ts'
import { BARE_IMAGE, workspaceImagesMissing } from '../support/workspace-images.ts'
import { installWithWorkspaces, startRig } from '../support/workspace-rig.ts'
import { exec, gitProject, tools, workspaceOf } from '../support/workspaces.ts'
import { openBrowser, openReadme } from './workspace-journey.ts'

const skip = localClusterMissing() || workspaceImagesMissing() || needs('git', 'ssh', 'openssl').skip
const IDLE_SECONDS = 20
/** On a busy machine, a login can take longer than the idle time. */
const UNTIL_LOGIN = 'keep-awake sh -c "until [ -e /projects/here ]; do sleep 1; done"'
/** Long enough for any workspace that would be taken for idle to have been stopped. */
const wellPast = (seconds: number) => sleep(seconds * 2000)

t.test('idling on a real node', { skip, timeout: 1_700_000 }, async (t) => {
  const cluster = await LocalCluster.start(t)
  await installWithWorkspaces(cluster)
  const rig = await startRig(cluster)
  const kubectl = (...args: string[]) => cluster.kubectl('-n', rig.namespace, ...args)
  const idleAfter = (seconds: number) =>
    kubectl('patch', 'workspaceclass/default', '--type=merge', '-p', JSON.stringify({ spec: { idle: { seconds } } }))
  const overSsh = (job?: string) => ({
    editor: 'ssh',
    devfile: {
      components: [tools({ image: BARE_IMAGE, cpuLimit: '200m' })],
      ...(job && { commands: [exec('job', `(${job}) >/dev/null 2>&1 &`)], events: { postStart: ['job'] } }),
    },
  })
  const stillRuns = async (name: string) => {
    const { phase, lastStop } = (await rig.workspace(name)).status
    return phase === 'Running' && lastStop === undefined
  }
  /** Sends the text every second, until the returned function is called. The session then stays open. */
  async function keepSending(name: string, flag: string, command: string, text: string) {
    const config = rig.write(`ssh-${name}`, (await rig.leasehold(['ssh', name, '--print-config'])).stdout)
    const child = spawn(
      rig.enter,
      ['ssh', '-F', config, flag, `${name}.${rig.namespace}.leasehold`, `touch /projects/here; ${command}`],
      {
        stdio: ['pipe', 'ignore', 'ignore'],
      },
    )
    child.stdin.on('error', () => {})
    const timer = setInterval(() => child.stdin.write(text), 1000)
    t.teardown(() => {
      clearInterval(timer)
      child.stdin.end()
    })
    await cluster.until('the login', () => kubectl('exec', name, '--', 'ls', '/projects/here'))
    return () => clearInterval(timer)
  }

  await t.test('rest stops a workspace; work and input do not', async (t) => {
    await idleAfter(IDLE_SECONDS)
    const specs = {
      resting: overSsh('sleep 9999'),
      building: overSsh('until [ -e ~/done ]; do sh -c "seq 5000 | md5sum"; done'),
      waiting: overSsh('keep-awake sh -c "until [ -e ~/done ]; do sleep 1; done"'),
      plain: { ...overSsh(), editor: 'none' },
      typing: overSsh(UNTIL_LOGIN),
      remote: overSsh(UNTIL_LOGIN),
    }
    const senders: (() => void)[] = []
    for (const [name, spec] of Object.entries(specs)) await rig.create(name, spec)
    await Promise.all([
      // One key a second is too few bytes to count, so only the terminal can tell.
      rig.reaches('typing').then(async () => senders.push(await keepSending('typing', '-tt', 'sh', '\n'))),
      rig
        .reaches('remote')
        .then(async () => senders.push(await keepSending('remote', '-T', 'cat >/dev/null', 'x'.repeat(2000)))),
    ])
    t.match(await rig.reaches('resting', 'Stopped'), { lastStop: { reason: 'Idle' } })
    t.match(await rig.reaches('plain', 'Stopped'), { lastStop: { reason: 'Idle' } }, 'with no editor too')
    const stopped = await rig.workspace('resting')
    await cluster.apply(workspaceOf('resting', specs.resting, rig.namespace))
    await wellPast(IDLE_SECONDS)
    t.same(await rig.workspace('resting'), stopped, 'applying its manifest again neither wakes nor changes it')
    t.match(stopped, { metadata: { generation: 1 }, spec: { started: true } })
    t.match((await rig.leasehold(['list'])).stdout, /resting +Stopped .* it was idle/)
    const used = ['building', 'waiting', 'typing', 'remote']
    for (const name of used) t.ok(await stillRuns(name), `${name} runs on`)

    t.equal(await rig.ssh('resting', 'echo awake'), 'awake', 'a login wakes it')
    for (const stopSending of senders) stopSending()
    for (const name of ['building', 'waiting']) await rig.ssh(name, 'touch ~/done')
    for (const name of [...used, 'resting']) {
      t.match(await rig.reaches(name, 'Stopped'), { lastStop: { reason: 'Idle' } }, `${name} stops once it is left`)
    }
  })

  await t.test('status announces an idle stop, and use calls it off', async (t) => {
    await idleAfter(60)
    await rig.create('warned', overSsh())
    const nextStop = async () => (await rig.workspace('warned')).status.nextStop
    t.match(await cluster.until('the announcement', nextStop), { reason: 'Idle' })
    await rig.ssh('warned', 'setsid keep-awake sleep 9999 >/dev/null 2>&1 </dev/null &')
    await cluster.until('its withdrawal', async () => !(await nextStop()))
    t.ok(await stillRuns('warned'))
    await rig.leasehold(['stop', 'warned'])
    await idleAfter(IDLE_SECONDS)
  })

  await t.test('a scheduled start is use only if somebody comes', async (t) => {
    const names = ['ignored', 'visited']
    const used = async (name: string) =>
      Number(lastUsed(await rig.workspace(name), await cluster.get('-n', rig.namespace, 'pvc', `${name}-data`)))
    const job = 'timeout 5 sh -c "while :; do :; done"'
    for (const name of names) await rig.create(name, overSsh(job))
    for (const name of names) await rig.reaches(name, 'Stopped')
    const [ignored, visited] = await Promise.all(names.map(used))
    const start = new Date(Date.now() + 75_000).toISOString().slice(11, 16)
    const schedule = { timeZone: 'UTC', start, days: ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'] }
    for (const name of names)
      await kubectl('patch', `ws/${name}`, '--type=merge', '-p', JSON.stringify({ spec: { schedule } }))
    await Promise.all(names.map((name) => rig.reaches(name)))
    // Not through `leasehold`, whose request would count by itself.
    await kubectl('exec', 'visited', '--', '/leasehold/tools/fallback/keep-awake', 'true')
    for (const name of names) await rig.reaches(name, 'Stopped')
    t.equal(await used('ignored'), ignored)
    t.ok((await used('visited')) > Number(visited))
  })

  await t.test("work on a GPU counts, as the driver's tool in the container tells it", async (t) => {
    // There is no GPU here: a volume stands in for the device, and a script for the tool.
    const image = await standIn(cluster, 'gpu', {
      from: await busybox(cluster),
      lines: [`RUN printf '#!/bin/sh\\ncat /projects/load\\n' >/bin/nvidia-smi && chmod +x /bin/nvidia-smi`],
    })
    await cluster.load(image)
    const spec: any = overSsh('echo 90 >/projects/load; exec sleep 9999 </dev/nvidia0')
    spec.devfile.components = [
      tools({ image, cpuLimit: '200m', volumeMounts: [{ name: 'device', path: '/dev/nvidia0' }] }),
      { name: 'device', volume: { ephemeral: true } },
    ]
    await rig.create('training', spec)
    await rig.reaches('training')
    await wellPast(IDLE_SECONDS)
    t.ok(await stillRuns('training'))
    await rig.ssh('training', 'echo 0 >/projects/load')
    t.match(
      await rig.reaches('training', 'Stopped'),
      { lastStop: { reason: 'Idle' } },
      'one that is only held does not',
    )
  })

  await t.test('work that resumes while Leasehold is down is not stopped when it returns', async (t) => {
    const scale = (replicas: number) =>
      cluster.kubectl('-n', 'leasehold-system', 'scale', 'deploy', '--all', `--replicas=${replicas}`)
    const agentSays = (idle: boolean) =>
      cluster.until(`the agent to report idle: ${idle}`, async () => {
        const agent = (await rig.pod('outage')).status.containerStatuses.find(
          ({ name }: any) => name === 'leasehold-agent',
        )
        return agent.state.running && JSON.parse(agent.lastState.terminated.message).idle === idle
      })
    await rig.create('outage', overSsh('keep-awake sh -c "until [ -e ~/done ]; do sleep 1; done"'))
    await rig.reaches('outage')
    await scale(0)
    await cluster.until(
      'Leasehold to be down',
      async () => (await cluster.get('-n', 'leasehold-system', 'pods')).items.length === 0,
    )
    await rig.ssh('outage', 'touch ~/done')
    await agentSays(true)
    await rig.ssh('outage', 'setsid keep-awake sleep 9999 >/dev/null 2>&1 </dev/null &')
    await agentSays(false)
    await scale(1)
    await rig.leasehold(['start', 'outage'])
    t.ok(await stillRuns('outage'))
    t.match(await rig.ssh('outage', 'ps'), 'sleep 9999')
    await rig.leasehold(['stop', 'outage'])
  })

  await t.test('typing in the editor counts, and a forgotten tab does not', needs('chromium'), async (t) => {
    // Long enough for the browser to start.
    const seconds = 45
    await idleAfter(seconds)
    // The editor's own CPU use must not be what keeps it awake.
    await kubectl('patch', 'workspaceclass/default', '--type=merge', '-p', '{"spec":{"idle":{"busyMillicores":9000}}}')
    repository(join(rig.gitFolder, 'team/app.git'), { 'README.md': 'Hello' })
    const page = await openBrowser(t, rig)
    await rig.create('tab', { devfile: { projects: [gitProject('app', rig.url('team/app.git'))] } })
    await rig.reaches('tab')
    await openReadme(page, (await rig.serve(process.execPath, CLI, 'open', 'tab', '--no-browser')).line)
    await page.locator('.view-lines', { hasText: 'Hello' }).click()
    await page.keyboard.type('a slow typist '.repeat(seconds / 7), { delay: 1000 })
    t.ok(await stillRuns('tab'))

    await kubectl('patch', 'workspaceclass/default', '--type=merge', '-p', '{"spec":{"idle":{"busyMillicores":50}}}')
    await rig.leasehold(['restart', 'tab'])
    await page.reload()
    await page.getByRole('treeitem', { name: 'README.md' }).first().click()
    t.match(await rig.reaches('tab', 'Stopped'), { lastStop: { reason: 'Idle' } })
  })
})
