import { spawnSync } from 'node:child_process'
import { statSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import t from 'tap'
import { LocalCluster, localClusterMissing } from '../support/local-cluster.ts'
import { needs } from '../support/programs.ts'
import { debian, STOCK_IMAGE, workspaceImagesMissing } from '../support/workspace-images.ts'
import { installWithWorkspaces, startRig } from '../support/workspace-rig.ts'
import { exec, tools, workspaceOf } from '../support/workspaces.ts'

/** A folder with containerd 2, its shim and ctr, and runc 1.2 or later, for where those on PATH are older. */
const RUNTIME = process.env.LEASEHOLD_TEST_RUNTIME
if (RUNTIME) process.env.PATH = RUNTIME + delimiter + process.env.PATH

const isRecent = / v?[2-9]\.\d+\.\d/.test(spawnSync('containerd', ['--version'], { encoding: 'utf8' }).stdout ?? '')
const skip =
  localClusterMissing() ||
  workspaceImagesMissing() ||
  needs('git', 'ssh', 'openssl').skip ||
  (!isRecent && 'NOT RUN: user namespaces need containerd 2, on PATH or in LEASEHOLD_TEST_RUNTIME')

const INSTALL = `mkdir -p /tmp/p/DEBIAN /tmp/p/usr/bin && cd /tmp/p && chmod 755 DEBIAN
printf 'Package: greet\\nVersion: 1\\nArchitecture: all\\nMaintainer: dev@example.com\\nDescription: Greets\\n' >DEBIAN/control
printf '#!/bin/sh\\necho installed\\n' >usr/bin/greet && chmod +x usr/bin/greet
dpkg-deb --build . ../greet.deb && sudo env PATH=/usr/sbin:/usr/bin dpkg -i ../greet.deb`

t.test('sudo in a user namespace, on a real node', { skip, timeout: 1_700_000 }, async (t) => {
  const cluster = await LocalCluster.start(t)
  await cluster.allowUserNamespaces()
  await installWithWorkspaces(cluster)
  const rig = await startRig(cluster)
  const withSudo = await debian(cluster)
  await cluster.load(withSudo)
  await cluster.kubectl('apply', '-f', 'manifests/examples/workspace-sudo.yaml')
  await cluster.kubectl('patch', `tenant/${rig.namespace}`, '--type=merge', '-p', '{"spec":{"tier":"sudo"}}')

  for (const [name, image] of Object.entries({ real: withSudo, 'stand-in': STOCK_IMAGE })) {
    await t.test(`with the ${name} sudo`, async (t) => {
      const volume = await rig.addVolume(name)
      const devfile = {
        components: [tools({ image })],
        commands: [exec('install', INSTALL)],
        events: { postStart: ['install'] },
      }
      const workspace = workspaceOf(name, { class: 'sudo', devfile }, rig.namespace)
      await cluster.until('the Tier', () => cluster.apply(workspace).then(() => true))
      t.notOk((await rig.reaches(name)).problems, 'postStart has succeeded, and the editor answers')
      t.equal(await rig.ssh(name, 'greet; sudo id -u; echo $HOME $HOST_USERS'), 'installed\n0\n/root false')
      const [inside, onNode] = (await rig.ssh(name, 'cat /proc/self/uid_map')).split(/\s+/).map(Number)
      t.ok(inside === 0 && (onNode as number) >= 65_536, `root is ${onNode} on the node`)
      if (name === 'real') t.equal(await rig.ssh(name, 'sudo -u nobody id -un'), 'nobody')

      await rig.ssh(name, 'echo kept >/projects/file && sudo chown 33 /projects/file')
      t.equal(statSync(join(volume, 'projects/file')).uid, 33, 'owners on the claim do not depend on the pod')
      for (const action of ['stop', 'start']) t.match(await rig.leasehold([action, name]), { code: 0 })
      t.equal(await rig.ssh(name, 'cat /projects/file; stat -c %u /projects/file; greet'), 'kept\n33\ninstalled')
      await rig.leasehold(['stop', name])
    })
  }
})
