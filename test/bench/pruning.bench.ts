import { parseArgs } from 'node:util'
import { PersistentVolumeClaim as Claim, CONTROLLER_UID, timestamp } from 'leasehold/sdk'
import pMap from 'p-map'
import { WORKSPACE_LABEL, Workspace, workspaceHook } from '../../hooks/workspace/index.ts'
import { STOPPED } from '../../hooks/workspace/stop-stamp.ts'
import { formatTable } from '../../src/cli/table.ts'
import { Client, pathOf, type Request } from '../../src/client/index.ts'
import { manifestObjects } from '../../src/manifests/files.ts'
import { prune } from '../../src/pruner/prune.ts'
import { applyAll, install, needsCluster } from '../support/cluster.ts'
import { startControlPlane } from '../support/control-plane.ts'
import { classOf, workspaceOf } from '../support/workspaces.ts'

// The time and the API requests of a pruner's runs, when every workspace is unused. Metacontroller is left out.

const { values: flags } = parseArgs({ strict: false, options: { sizes: { type: 'string', default: '100,1000' } } })
if (needsCluster().skip) process.exit()

const rows = [['RUN', 'WORKSPACES', 'SECONDS', 'REQUESTS', 'OUTCOMES']]

async function addStopped(client: Client, name: string) {
  const { apiVersion, kind, metadata } = await client.create(
    Workspace,
    workspaceOf(name, { started: false }, 'default'),
  )
  const { uid = '', namespace } = metadata
  const body = { status: { phase: 'Stopped', observedGeneration: 1 } }
  const path = `${pathOf(Workspace, metadata)}/status`
  await client.request({ method: 'PATCH', path, body, contentType: 'application/merge-patch+json' })
  const claim = {
    apiVersion: 'v1',
    kind: Claim.kind,
    metadata: {
      name: `${name}-data`,
      namespace,
      labels: { [WORKSPACE_LABEL]: name, [CONTROLLER_UID]: uid },
      annotations: { [STOPPED]: JSON.stringify({ at: timestamp(new Date()), reason: 'Requested', uid }) },
      ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
    },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  }
  await client.create(Claim, claim)
}

async function measure(size: number) {
  const plane = await startControlPlane()
  try {
    await install(plane, manifestObjects([workspaceHook], 'https://127.0.0.1:8443'))
    await applyAll(plane, [classOf('default', { pruning: { enabled: true, retentionDays: 1, noticeDays: 1 } })])
    const names = Array.from({ length: size }, (_, index) => `app-${index}`)
    await pMap(names, (name) => addStopped(plane.client, name), { concurrency: 16 })
    let requests = 0
    const client = new (class extends Client {
      override stream(request: Request) {
        requests++
        return super.stream(request)
      }
    })(plane.client.connection)
    const start = Date.now()
    for (const [run, hours] of Object.entries({ notice: 0, 'at rest': 1, 'a day later': 25, deletion: 49 })) {
      const counts: Record<string, number> = {}
      const began = performance.now()
      requests = 0
      await prune(client, {
        now: new Date(start + hours * 3_600_000),
        limits: { workspaces: 50, claims: 200 },
        maxGapMs: 24 * 3_600_000,
        report: ({ outcome }) => Object.assign(counts, { [outcome]: (counts[outcome] ?? 0) + 1 }),
        warn: console.error,
      })
      const seconds = ((performance.now() - began) / 1000).toFixed(2)
      rows.push([run, `${size}`, seconds, `${requests}`, JSON.stringify(counts)])
    }
  } finally {
    await plane.stop()
  }
}

for (const size of String(flags.sizes).split(',')) await measure(Number(size))
console.log(formatTable(rows))
