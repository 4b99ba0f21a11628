import { createHash, randomBytes } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { LocalCluster, localClusterMissing } from '../support/local-cluster.ts'
import { loadInstallImages } from '../support/local-cluster-images.ts'
import { CLI } from '../support/programs.ts'

const DEVFILE = `schemaVersion: 2.2.2
metadata: {name: api}
components:
  - name: tools
    container: {image: 'localhost/busybox:1', env: [{name: VERSION, value: 1.10}]}
  - name: web
    container:
      image: localhost/busybox:1
      command: [sh, -c, 'echo serving; exec httpd -f -p 127.0.0.1:8080 -h /projects']
commands:
  - {id: version, exec: {component: tools, commandLine: 'echo $VERSION; echo aside >&2'}}
  - {id: fail, exec: {component: web, commandLine: exit 7}}
  - {id: store, exec: {component: tools, commandLine: cat >blob}}
  - {id: fetch, exec: {component: web, commandLine: cat blob}}
  - {id: size, exec: {component: tools, commandLine: sleep 1; stty size}}
  - {id: wait, exec: {component: tools, commandLine: touch waiting; sleep 987}}
  - {id: count, exec: {component: tools, commandLine: 'ls waiting; ps | grep -c "sleep 98[7]"; true'}}
  - {id: both, composite: {commands: [version, fail, version]}}
  - {id: together, composite: {commands: [fail, version], parallel: true}}
`

/** Prints the digests of three downloads through the editor's proxy, then the answer for a port that is closed. */
const FORWARD = `import { hash } from 'node:crypto'
import { Client, loadConnection } from './src/client/index.ts'
import { portForward } from './src/client/pod-streams.ts'
import { serveEditor } from './src/client/workspaces/editor-proxy.ts'
const client = new Client(loadConnection(), { as: 'dev@example.com' })
for (const port of [8080, 8081]) {
  const proxy = await serveEditor({ connect: () => portForward(client, { name: 'api', namespace: 'payments' }, port), path: '/' })
  const cookie = (await fetch(proxy.link)).headers.get('set-cookie').split(';')[0]
  const get = () => fetch(new URL('/blob', proxy.link), { headers: { cookie } })
  if (port === 8081) console.log((await get()).status)
  else for (const answer of await Promise.all([get(), get(), get()])) console.log(hash('sha256', Buffer.from(await answer.arrayBuffer())))
  proxy.close()
}`

t.test(
  'run, logs and port forwarding reach a real pod',
  { skip: localClusterMissing(), timeout: 1_800_000 },
  async (t) => {
    const cluster = await LocalCluster.start(t)
    await loadInstallImages(cluster)
    await cluster.install()
    await cluster.addVolume('first')
    const members = [{ kind: 'User', name: 'dev@example.com', role: 'developer' }]
    await cluster.apply({
      apiVersion: 'leasehold.dev/v1alpha1',
      kind: 'Tenant',
      metadata: { name: 'payments' },
      spec: { members },
    })
    await cluster.kubectl('wait', 'tenant/payments', '--for=condition=Ready', '--timeout=120s')
    const blob = randomBytes(20 * 2 ** 20)
    const digest = createHash('sha256').update(blob).digest('hex')
    writeFileSync(join(cluster.dir, 'api.yaml'), DEVFILE)
    writeFileSync(join(cluster.dir, 'blob'), blob)
    writeFileSync(
      join(cluster.dir, 'lh'),
      `#!/bin/sh\nexec ${process.execPath} ${CLI} "$@" -n payments --as dev@example.com\n`,
      { mode: 0o755 },
    )
    const sh = (script: string) => cluster.run(['sh', '-c', `cd ${cluster.dir}; ${script}`])

    t.match(await sh('./lh up api.yaml --editor none 2>&1'), /api is running, and has no editor/)
    t.equal(await sh('./lh run version 2>errors; cat errors'), '1.10\naside\n')
    t.equal(await sh('./lh run api both 2>/dev/null; echo $?'), '1.10\n7\n', 'a sequence ends at its first failure')
    t.equal(await sh('./lh run together 2>/dev/null; echo $?'), '1.10\n7\n')
    t.match(
      await sh('./lh run store <blob && ./lh run fetch | (sleep 2; sha256sum)'),
      digest,
      'bytes survive both ways',
    )
    t.match(await sh(`sleep 5 | script -qec 'stty rows 31 cols 99; ./lh run size' /dev/null`), '31 99')
    await sh(
      `(until ./lh run count </dev/null 2>&1 | grep -qx waiting; do sleep 1; done; printf '\\003'; sleep 2) | script -qec './lh run wait' /dev/null; true`,
    )
    t.equal(await sh('./lh run count'), 'waiting\n0\n', 'Ctrl-C ends the command in the pod')
    t.equal(await sh('./lh logs -c web --tail 1'), 'serving\n')
    const forwarded = await cluster.run([process.execPath, '--import=tsx', '--input-type=module', '-e', FORWARD])
    t.same(forwarded.trim().split('\n'), [digest, digest, digest, '502'])

    t.equal(await sh('./lh stop 2>/dev/null'), 'api is stopped\n')
    t.match(await sh('./lh run fetch | sha256sum'), digest, 'run starts a stopped workspace, with its files')
    t.match(
      await sh('./lh up api.yaml --name pull --editor none --image localhost/absent:1 --no-wait 2>&1'),
      /was created/,
    )
    await cluster.addVolume('second')
    t.match(
      await sh('./lh start pull 2>&1; echo $?'),
      /pull: ImagePullFailed: cannot pull localhost\/absent:1.*\n1\n$/s,
    )
  },
)
