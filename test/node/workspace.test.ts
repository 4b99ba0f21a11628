import t from 'tap'
import { LocalCluster, localClusterMissing } from '../support/local-cluster.ts'
import { needs } from '../support/programs.ts'
import { workspaceImagesMissing } from '../support/workspace-images.ts'
import { installWithWorkspaces, startRig } from '../support/workspace-rig.ts'
import { journey, withoutGlibc } from './workspace-journey.ts'
import { podBehaviour } from './workspace-pod.ts'
import { projectFiles } from './workspace-project-files.ts'
import { acrossStarts } from './workspace-starts.ts'

const skip = localClusterMissing() || workspaceImagesMissing() || needs('git', 'ssh', 'openssl').skip

t.test('workspaces on a real node', { skip, timeout: 1_700_000 }, async (t) => {
  const cluster = await LocalCluster.start(t)
  await installWithWorkspaces(cluster)
  const rig = await startRig(cluster)
  await t.test('from a Git URL to a pushed commit', needs('chromium'), (t) => journey(t, rig))
  await t.test('the editor works in an image without glibc', needs('chromium'), (t) => withoutGlibc(t, rig))
  await podBehaviour(t, rig)
  await acrossStarts(t, rig)
  await projectFiles(t, rig)
})
