import { Namespace, PersistentVolumeClaim, RoleBinding } from 'leasehold/sdk'
import t from 'tap'
import { Tenant, tenantHook } from '../../hooks/tenant/index.ts'
import { Tier } from '../../hooks/tier/index.ts'
import { claimName, Workspace } from '../../hooks/workspace/index.ts'
import { relink } from '../../src/client/index.ts'
import { needsCluster, STRATEGIES, startCluster } from '../support/cluster.ts'
import { until } from '../support/programs.ts'
import {
  create,
  editTenant,
  FAULTY_SERVER,
  guarded,
  hasAccess,
  losesAccess,
  OWNER,
  object,
  readyTenant,
  tenant,
  tier,
  verdict,
} from '../support/tenants.ts'

const devfile = { schemaVersion: '2.2.2', components: [{ name: 'tools', container: { image: 'node:24' } }] }

for (const strategy of STRATEGIES) {
  t.test(`no accident deletes data under ${strategy}`, needsCluster(), async (t) => {
    const cluster = await startCluster({ strategy, serve: FAULTY_SERVER })
    t.teardown(cluster.stop)
    const { client, kubectl } = cluster

    /** A tenant with a workspace in it. Returns a check that the namespace, guards and claim are the same live objects. */
    async function occupied(name: string, spec: object = {}) {
      await readyTenant(cluster, tenant(name, spec))
      const workspace = await create(client, object(Workspace.apiVersion, 'Workspace', name, { spec: { devfile } }))
      const claim = { name: claimName(workspace), namespace: name }
      const live = async () => {
        const objects = [...(await guarded(cluster, name)), await client.get(PersistentVolumeClaim, claim)]
        return objects.map(({ metadata, spec }) => [metadata.uid, metadata.deletionTimestamp, spec])
      }
      const before = await until('the claim', live)
      return async (t) => {
        await cluster.quiet()
        t.same(await live(), before, 'the namespace, its guards and the claim are untouched')
      }
    }
    const collected = (name: string) =>
      until('the garbage collector to pass', async () =>
        (await guarded(cluster, name)).every((o) => o.metadata.ownerReferences.length === 1),
      )

    await t.test('a bad spec', async (t) => {
      const survives = await occupied('bad-spec')
      await editTenant(cluster, 'bad-spec', { quota: { gpu: 1 }, namespaces: [{ name: 'other' }] }, 'InvalidQuota')
      await survives(t)
      await editTenant(
        cluster,
        'bad-spec',
        { quota: null, namespaces: [{ name: 'bad-spec', quota: { pods: 999 } }] },
        'OverBudget',
      )
      await survives(t)
    })

    await t.test('a missing Tier, even under deletionPolicy Delete', async (t) => {
      await cluster.apply(tier('doomed'))
      const survives = await occupied('no-tier', { tier: 'doomed', deletionPolicy: 'Delete' })
      await client.delete(Tier, { name: 'doomed' })
      await cluster.reaches(Tenant, { name: 'no-tier' }, 'TierNotFound')
      await survives(t)
      await editTenant(cluster, 'no-tier', { deletionPolicy: 'Retain' }, 'TierNotFound')
      await t.resolves(
        until('the keeper', async () =>
          (await guarded(cluster, 'no-tier')).every((o) => o.metadata.ownerReferences.length === 2),
        ),
        'a change back to Retain does not wait for the Tier',
      )
    })

    await t.test('a removed list entry', async (t) => {
      const survives = await occupied('unlisted', { namespaces: [{ name: 'unlisted' }, { name: 'unlisted-b' }] })
      const { status } = await editTenant(cluster, 'unlisted', { namespaces: [{ name: 'unlisted-b' }] })
      t.same(status.retained, ['unlisted'])
      await survives(t)
      await t.resolves(losesAccess(cluster, OWNER, 'unlisted'))
      t.same(await cluster.writesDuringResyncs(tenantHook, { name: 'unlisted' }, 2), [])
    })

    await t.test('a hook that throws', async (t) => {
      const survives = await occupied('crash')
      await client.patch(Tenant, { name: 'crash' }, { metadata: { annotations: { 'example.com/crash': 'yes' } } })
      await cluster.reaches(Tenant, { name: 'crash' }, 'HookError')
      await survives(t)
      t.ok(await hasAccess(cluster, OWNER, 'crash'))
      await editTenant(cluster, 'crash', { members: [] }, 'HookError')
      await t.resolves(losesAccess(cluster, OWNER, 'crash'), 'revocation goes on')
    })

    await cluster.garbageCollectorKnows(Tenant, tenant('collector'))

    for (const propagationPolicy of ['Background', 'Foreground'] as const) {
      await t.test(`a ${propagationPolicy} delete, as a Git prune is, and the way back`, async (t) => {
        const name = propagationPolicy.toLowerCase()
        const survives = await occupied(name)
        await client.delete(Tenant, { name }, { propagationPolicy })
        await cluster.gone(Tenant, { name })
        t.same(await client.list(RoleBinding, { namespace: name }), [], 'the bindings go with the Tenant')
        await collected(name)
        await survives(t)

        const again = await client.create(Tenant, tenant(name))
        if (strategy === 'dynamic-apply')
          for (const kept of await guarded(cluster, name)) await relink(client, tenantHook, again, kept)
        await cluster.reaches(Tenant, { name })
        await survives(t)
      })
    }

    await t.test('a Tenant cannot be orphaned, which would leave its bindings', async (t) => {
      t.match(
        await verdict(client.delete(Tenant, { name: 'background' }, { propagationPolicy: 'Orphan' })),
        /would leave its bindings/,
      )
    })

    await t.test('deletionPolicy Delete removes an unlisted namespace, and the rest with the Tenant', async (t) => {
      await occupied('waived', { namespaces: [{ name: 'waived' }, { name: 'waived-b' }] })
      await editTenant(cluster, 'waived', { deletionPolicy: 'Delete', namespaces: [{ name: 'waived' }] })
      await t.resolves(cluster.gone(Namespace, { name: 'waived-b' }))
      await client.delete(Tenant, { name: 'waived' })
      await cluster.gone(Tenant, { name: 'waived' })
      t.notOk(await client.find(Namespace, { name: 'waived' }), 'the Tenant waited for its namespace')
      t.same(await client.list(PersistentVolumeClaim, { namespace: 'waived' }), [])
    })

    await t.test('Delete, then Retain and a delete while we are down', async (t) => {
      const survives = await occupied('regret', { deletionPolicy: 'Delete' })
      await cluster.server.stop()
      await client.patch(Tenant, { name: 'regret' }, { spec: { deletionPolicy: 'Retain' } })
      await client.delete(Tenant, { name: 'regret' })
      cluster.server.start()
      await cluster.gone(Tenant, { name: 'regret' })
      await collected('regret')
      await survives(t)
    })

    await t.test('the deletion of our CRDs (Capsule #1181)', async (t) => {
      const survives = await occupied('crds')
      const crds = ['tiers', 'workspaceclasses', 'tenants', 'workspaces'].map((plural) => `${plural}.leasehold.dev`)
      t.match(await kubectl(['delete', 'crd', ...crds, '--timeout=120s']), { code: 0 }, 'no finalizer is left stuck')
      await collected('crds')
      await survives(t)
      await t.resolves(losesAccess(cluster, OWNER, 'crds'))
    })
  })
}
