import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { repository } from '../support/git-repositories.ts'
import { LocalCluster, localClusterMissing } from '../support/local-cluster.ts'
import { workspaceImagesMissing } from '../support/workspace-images.ts'
import { installWithWorkspaces, startRig } from '../support/workspace-rig.ts'
import { gitProject } from '../support/workspaces.ts'

// How long a stopped workspace takes to be back in the editor, beside a bare code-server pod, on a real node.

const { values: flags } = parseArgs({ strict: false, options: { rounds: { type: 'string', default: '7' } } })

const missing = localClusterMissing() || workspaceImagesMissing()
if (missing) {
  console.log(`NOT RUN: ${missing}`)
  process.exit()
}

const cluster = await LocalCluster.start({ teardown() {} })
try {
  await installWithWorkspaces(cluster)
  const rig = await startRig(cluster)
  repository(join(rig.gitFolder, 'app.git'), { 'README.md': 'Hello' })
  await rig.create('app', { devfile: { projects: [gitProject('app', rig.url('app.git'))] } })
  await rig.reaches('app')
  const timer = [process.execPath, '--import=tsx', 'test/bench/workspace-start-timer.ts']
  console.log(await cluster.run([...timer, rig.namespace, String(flags.rounds)]))
} catch (error) {
  console.error(error)
  process.exitCode = 1
} finally {
  await cluster.stop()
}
