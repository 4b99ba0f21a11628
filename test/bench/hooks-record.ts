import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Pod } from 'leasehold/sdk'
import { tenantHook } from '../../hooks/tenant/index.ts'
import { workspaceHook } from '../../hooks/workspace/index.ts'
import { readDocuments } from '../../src/files/index.ts'
import { recording, startCluster } from '../support/cluster.ts'
import { CLI, ROOT, until } from '../support/programs.ts'

const example = async (name: string): Promise<any> =>
  (await readDocuments(join(ROOT, `manifests/examples/${name}.yaml`)))[0]?.value

/** Brings the two examples to Ready on a real Metacontroller, and saves its first and last calls in `folder`. */
export async function recordRequests(folder: string, scratch: string): Promise<void> {
  const file = join(scratch, 'calls.ndjson')
  const cluster = await startCluster({ serve: [...recording(file), CLI, 'serve'] })
  try {
    const [tenant, workspace] = [await example('tenant'), await example('workspace')]
    await cluster.apply(tenant)
    await cluster.reaches(tenantHook.parent, tenant.metadata)
    await cluster.apply(workspace)
    const { namespace } = workspace.metadata
    const pod = await until('a pod', async () => (await cluster.client.list(Pod, { namespace }))[0])
    await cluster.markReady(pod.metadata)
    await cluster.reaches(workspaceHook.parent, workspace.metadata)
    await cluster.quiet()
  } finally {
    await cluster.stop()
  }
  const calls = readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  const bodies = (url: string): string[] => calls.filter((call) => call.url === url).map((call) => call.body)
  const saved = {
    'tenant-sync-new': bodies('/tenant/sync')[0],
    'tenant-sync-settled': bodies('/tenant/sync').at(-1),
    'tenant-customize': bodies('/tenant/customize')[0],
    'tier-sync-settled': bodies('/tier/sync').at(-1),
    'workspace-sync-new': bodies('/workspace/sync')[0],
    'workspace-sync-settled': bodies('/workspace/sync').at(-1),
  }
  for (const [name, body] of Object.entries(saved)) writeFileSync(join(folder, `${name}.json`), body as string)
}
