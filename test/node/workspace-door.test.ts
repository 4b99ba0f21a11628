import { generateKeyPairSync } from 'node:crypto'
import { join } from 'node:path'
import t from 'tap'
import { type Door, doorOf } from '../../hooks/workspace/index.ts'
import { PASS_HEADER, publicKeyOf, signPass } from '../../src/agent/pass.ts'
import { repository } from '../support/git-repositories.ts'
import { LocalCluster, localClusterMissing } from '../support/local-cluster.ts'
import { needs } from '../support/programs.ts'
import { STOCK_IMAGE, workspaceImagesMissing } from '../support/workspace-images.ts'
import { installWithWorkspaces, startRig } from '../support/workspace-rig.ts'
import { exec, gitProject, tools } from '../support/workspaces.ts'
import { openBrowser, openReadme } from './workspace-journey.ts'

const skip = localClusterMissing() || workspaceImagesMissing() || needs('git', 'ssh', 'openssl', 'curl').skip
const { privateKey } = generateKeyPairSync('ed25519')
/** An app on loopback that shows the headers which it gets, and streams without end at /stream. */
const APP = `$LEASEHOLD_EDITOR/lib/node -e "http.createServer((q, r) => q.url == '/stream'
  ? setInterval(() => r.write('x'.repeat(60000)), 1000) : r.end(JSON.stringify(q.headers))).listen(3000, '127.0.0.1')" &`

t.test("the gateway's door on a real node", { skip, timeout: 1_700_000 }, async (t) => {
  const cluster = await LocalCluster.start(t)
  await installWithWorkspaces(cluster)
  const rig = await startRig(cluster)
  const setClass = (spec: object) =>
    cluster.kubectl('patch', 'wsclass/default', '--type=merge', '-p', JSON.stringify({ spec }))
  const doorNow = async () => doorOf(await rig.workspace('app'), await rig.pod('app')) as Door
  const ask = async (door: Door, path: string, pass?: Promise<string>, ...flags: string[]) => {
    const header = pass ? ['-H', `${PASS_HEADER}: ${await pass}`] : []
    return cluster.run(['curl', '-s', '-w', ' %{http_code}', ...flags, ...header, `${door.host}:${door.port}${path}`])
  }
  await setClass({ gateway: { publicKeys: [publicKeyOf(privateKey)] } })
  repository(join(rig.gitFolder, 'team/app.git'), { 'README.md': 'Hello' })
  await rig.create('app', {
    devfile: {
      projects: [gitProject('app', rig.url('team/app.git'))],
      components: [tools({ image: STOCK_IMAGE, endpoints: [{ name: 'web', targetPort: 3000 }] })],
      commands: [exec('serve', APP)],
      events: { postStart: ['serve'] },
    },
  })
  await rig.reaches('app')
  const first = await cluster.until('the door', doorNow)

  await t.test('it admits a pass for this pod and port, and nothing else', async (t) => {
    const headers = await cluster.until('the app', async () => {
      const reply = await ask(first, '/', signPass(privateKey, first, 3000))
      return reply.endsWith(' 200') && reply
    })
    t.match(headers, /^(?!.*leasehold).*"user-agent"/)
    t.match(await ask(first, '/healthz', signPass(privateKey, first, 13337)), /lastHeartbeat.* 200$/)
    t.match(await ask(first, '/healthz'), / 401$/)
    t.match(await ask(first, '/', signPass(privateKey, first, 13338)), / 401$/)
    t.match(await ask(first, '/', signPass(privateKey, { audience: 'another' }, 3000)), / 401$/)
    await t.rejects(ask({ ...first, port: 13337 }, '/healthz'), "the editor is not at the pod's address")
    for (const [name, pattern] of Object.entries({ door: '^leasehold-door', agent: 'agent[.]cjs' })) {
      const status = `$(dirname $(grep -l '${pattern}' /proc/[0-9]*/cmdline))/status`
      const kibibytes = Number(await rig.ssh('app', `awk '/VmRSS/ {print $2}' ${status}`))
      t.ok(kibibytes > 0 && kibibytes < 60 * 1024, `the ${name} holds ${kibibytes} KiB`)
    }
  })

  await t.test('typing through it counts as use, and forgotten tabs do not', needs('chromium'), async (t) => {
    const seconds = 45
    const key = rig.write('key', privateKey.export({ type: 'pkcs8', format: 'pem' }) as string)
    const page = await openBrowser(t, rig)
    const reopen = async (busyMillicores: number) => {
      await setClass({ idle: { seconds, busyMillicores } })
      t.match(await rig.leasehold(['restart', 'app']), { code: 0 })
      const door = await cluster.until('the door', doorNow)
      const proxy = ['--import=tsx', 'test/support/pass-proxy.ts', key, JSON.stringify(door)]
      await openReadme(page, (await rig.serve(process.execPath, ...proxy)).line)
      return door
    }
    // The editor's own CPU use must not be what keeps it awake.
    t.match(await ask(await reopen(9000), '/', signPass(privateKey, first, 3000)), / 401$/, "an earlier pod's pass")
    await page.locator('.view-lines', { hasText: 'Hello' }).click()
    await page.keyboard.type('a slow typist '.repeat(seconds / 7), { delay: 1000 })
    const { phase, lastStop } = (await rig.workspace('app')).status
    t.same([phase, lastStop], ['Running', undefined])

    const door = await reopen(50)
    const output = ['-o', '/dev/null', '-w', 'received %{size_download}']
    const stream = ask(door, '/stream', signPass(privateKey, door, 3000), ...output).catch(String)
    t.match(await rig.reaches('app', 'Stopped'), { lastStop: { reason: 'Idle' } })
    t.match(await stream, /received \d{7}/, 'although an app streamed to another tab')
  })
})
