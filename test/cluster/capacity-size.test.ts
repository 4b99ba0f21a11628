import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { parse } from 'yaml'
import { Tenant } from '../../hooks/tenant/index.ts'
import { Workspace } from '../../hooks/workspace/index.ts'
import { needsCluster, STRATEGIES, startCluster } from '../support/cluster.ts'
import { needs, ROOT, run } from '../support/programs.ts'
import { compareWithEtcd, ETCD_DUMP, people, predicted } from '../support/stored.ts'

// Claims stay unbound here, and so smaller than predicted. test/node/capacity.test.ts has bound ones, and running pods.

const USERS = 20
const specs = [{}, parse(readFileSync(join(ROOT, 'manifests/examples/workspace.yaml'), 'utf8')).spec]

for (const strategy of STRATEGIES) {
  t.test(`stopped workspaces in etcd, under ${strategy}`, { ...needsCluster(), ...needs('etcdctl') }, async (t) => {
    const cluster = await startCluster({ strategy })
    t.teardown(cluster.stop)
    const { tenants, workspaces } = people(USERS, 0, specs)
    for (const tenant of tenants) await cluster.client.create(Tenant, tenant as any)
    for (const { metadata } of tenants) await cluster.reaches(Tenant, metadata)
    for (const workspace of workspaces) await cluster.client.create(Workspace, workspace)
    for (const { metadata } of workspaces) await cluster.reaches(Workspace, metadata, 'Stopped')
    await cluster.quiet()
    const { stdout } = await run('etcdctl', ['--endpoints', cluster.etcd, ...ETCD_DUMP])
    compareWithEtcd(t, await predicted(t.testdir(), USERS, 0, specs, '--strategy', strategy), stdout)
  })
}
