import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Namespace, PersistentVolumeClaim, RoleBinding } from 'leasehold/sdk'
import t, { type Test } from 'tap'
import { Headroom } from '../../hooks/headroom/index.ts'
import { Tenant } from '../../hooks/tenant/index.ts'
import { Tier } from '../../hooks/tier/index.ts'
import { Workspace } from '../../hooks/workspace/index.ts'
import { toYaml } from '../../src/files/index.ts'
import { needsCluster, STRATEGIES, startCluster } from '../support/cluster.ts'
import { leasehold, until } from '../support/programs.ts'
import { EXAMPLE, ours, repository, user } from '../support/repositories.ts'

const API = { namespace: 'billing', name: 'api' }
// Argo CD and Flux both force conflicts.
const SERVER_SIDE = ['--server-side', '--force-conflicts']
const FOLDERS = ['platform', 'tenants', 'workspaces']

for (const strategy of STRATEGIES) {
  t.test(`the example repository, under ${strategy}`, needsCluster(), async (t) => {
    const cluster = await startCluster({ strategy })
    t.teardown(cluster.stop)
    const { client, kubectl } = cluster
    const diff = (...args: string[]) => leasehold(['diff', ...args, '--kubeconfig', cluster.kubeconfig])
    // One cluster gets each way of applying. After a client-side apply, a server-side diff shows kubectl's own annotation.
    const mode = strategy === 'server-side-apply' ? SERVER_SIDE : []
    const apply = ['apply', ...mode]
    const showsNoDrift = async (t: Test, ...args: string[]) => {
      for (const flags of mode.length > 0 ? [[], mode] : [[]]) {
        // A status that changes between kubectl's two requests would show too.
        const same = until('kubectl diff to be empty', async () => {
          const { code, stdout, stderr } = await kubectl(['diff', ...flags, ...args])
          if (code !== 0) throw new Error(stdout + stderr)
          return true
        })
        await t.resolves(same, `kubectl diff ${flags.join(' ')}`)
      }
    }
    const applied = (...args: string[]) =>
      until(`${args} to apply`, async () => {
        const { code, stderr } = await kubectl([...apply, ...args])
        if (code !== 0) throw new Error(stderr)
        return true
      })
    const atRest = (what: string, ...args: string[]) =>
      until(what, async () => {
        const { code, stdout, stderr } = await diff(...args)
        if (code !== 0) throw new Error(stdout + stderr)
        return stderr || true
      })
    const copy = (edit: (folder: string) => void) => {
      const folder = repository(t, {})
      for (const name of FOLDERS) cpSync(join(EXAMPLE, name), join(folder, name), { recursive: true })
      edit(folder)
      return folder
    }
    const unchanged = copy(() => {})
    const files = FOLDERS.flatMap((folder) => ['-f', join(EXAMPLE, folder)])

    await applied('-f', join(EXAMPLE, 'platform'), '-f', join(EXAMPLE, 'tenants'))
    for (const name of ['billing', 'search']) await cluster.reaches(Tenant, { name })
    await applied('-f', join(EXAMPLE, 'workspaces'))
    await cluster.apply(
      ours('Headroom', 'spare', { replicas: 0 }),
      ours('Tier', 'people', { personal: { groups: ['staff'] }, selfService: {} }),
      ours('Tenant', 'by-hand', { tier: 'people', members: [user('dev', 'owner')] }),
    )
    await cluster.markReady(API)
    await cluster.reaches(Workspace, API)
    await cluster.reaches(Tenant, { name: 'by-hand' })
    await cluster.reaches(Tier, { name: 'people' })
    await cluster.reaches(Headroom, { name: 'spare' })

    await t.test('nothing shows as drift, and a replay shows nothing', async (t) => {
      await client.patch(Workspace, API, { spec: { sharedWith: [{ kind: 'Group', name: 'support' }] } })
      await showsNoDrift(t, ...files)
      await atRest('no difference from the repository', unchanged)
      t.match(await atRest('an empty replay', '--replay'), /Parents replayed: 8/)
      t.match(await atRest('an empty replay', '--server', cluster.url, '--server-ca', cluster.tls.cert), /replayed: 8/)
      t.match(await diff('--server', cluster.url), { code: 2, stderr: /check --server and --server-ca/ })
    })

    await t.test('a replay shows what a sync would do, and writes nothing', async (t) => {
      await cluster.controller.stop()
      await client.patch(Tenant, { name: 'by-hand' }, { spec: { members: [] } })
      const writes = () => cluster.writes().filter(({ user }) => !user.startsWith('system:')).length
      const before = writes()
      const lost = /^Access lost\n {2}User dev@example.com loses leasehold-owner in by-hand\n/
      t.match(await diff('--replay'), { code: 1, stdout: lost })
      t.match(await diff('--server', cluster.url, '--insecure-skip-server-verify'), { code: 1, stdout: lost })
      t.match(await diff(unchanged), { code: 0 }, 'a parent that the files do not reach is not their doing')
      t.ok(before > 0)
      t.equal(writes(), before)
      cluster.controller.start()
      await atRest('the sync', '--replay')
    })

    await t.test('what diff foretells is what happens', async (t) => {
      const changed = copy((folder) => {
        const file = join(folder, 'tenants/billing.yaml')
        writeFileSync(file, readFileSync(file, 'utf8').replace(/.*(billing-devs|billing-staging).*\n/g, ''))
        const taker = ours('Tenant', 'taker', { namespaces: [{ name: 'kube-public' }] })
        writeFileSync(join(folder, 'tenants/taker.yaml'), toYaml(taker))
      })
      const { code, stdout } = await diff(changed, '-o', 'json')
      t.equal(code, 1)
      const outcome = JSON.parse(stdout)
      t.same(outcome.deleted, [])
      t.same(outcome.accessLost.map(({ subject, where }) => `${subject} ${where}`).sort(), [
        'Group billing-devs billing,billing-staging',
        'User dev@example.com billing-staging',
      ])
      t.match(outcome.kept[0], { kind: 'Namespace', name: 'billing-staging' })
      t.match(outcome.attention.find(({ name }) => name === 'taker').note, /waiting for Namespace kube-public/)
      await applied('-f', join(changed, 'tenants'))
      await cluster.reaches(Tenant, { name: 'taker' }, 'WaitingForChildren')
      t.same((await cluster.reaches(Tenant, { name: 'billing' })).status.retained, ['billing-staging'])
      await until(
        'the bindings to go',
        async () => (await client.list(RoleBinding, { namespace: 'billing-staging' })).length === 0,
      )
      await atRest('no difference', changed)
      await atRest('an empty replay', '--replay')
    })

    await t.test('a prune keeps the data, as foretold', async (t) => {
      const labels = { 'kustomize.toolkit.fluxcd.io/name': 'all' }
      for (const name of ['billing', 'search']) await client.patch(Tenant, { name }, { metadata: { labels } })
      await client.patch(Workspace, API, { metadata: { labels } })
      const pruned = copy((folder) => {
        for (const path of ['tenants/billing.yaml', 'workspaces']) rmSync(join(folder, path), { recursive: true })
      })
      t.match(await diff(pruned), { code: 0, stderr: /also has Tenant billing, Workspace billing\/api,/ })
      const { stdout } = await diff(pruned, '--prune')
      t.match(stdout, /^Deleted\n {2}Tenant billing\n/)
      t.match(
        stdout,
        /Kept, with their data\n {2}Namespace billing: .*\n.*\n {2}PersistentVolumeClaim billing\/api-data: /,
      )
      t.notMatch(stdout, /by-hand/)
      await client.delete(Workspace, API, { propagationPolicy: 'Background' })
      await client.delete(Tenant, { name: 'billing' }, { propagationPolicy: 'Background' })
      await cluster.gone(Workspace, API)
      await cluster.gone(Tenant, { name: 'billing' })
      const kept = [
        await client.get(Namespace, { name: 'billing' }),
        await client.get(PersistentVolumeClaim, { ...API, name: 'api-data' }),
      ]
      t.strictSame(
        kept.map(({ metadata }) => metadata.deletionTimestamp),
        [undefined, undefined],
      )
      t.match((await diff(unchanged)).stdout, /PersistentVolumeClaim billing\/api-data: adopted by Workspace/)
    })

    // The install does not depend on Metacontroller's strategy.
    if (strategy !== 'server-side-apply') return
    await t.test('the install shows no drift', async (t) => {
      await cluster.controller.stop()
      const install = ['-k', join(EXAMPLE, 'install')]
      await applied(...install)
      await showsNoDrift(t, ...install)
    })
  })
}
