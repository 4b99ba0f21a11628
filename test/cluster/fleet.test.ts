import { Namespace, RoleBinding, typeOf } from 'leasehold/sdk'
import t from 'tap'
import {
  FLEET_TENANT_LABEL,
  FleetTenant,
  FORGET_ANNOTATION,
  fleetTenantHook,
  ManagedCluster,
  ManifestWork,
  MemberCluster,
  memberClusterHook,
  REGION_LABEL,
  Seat,
  TenantPlacement,
  tenantPlacementHook,
} from '../../hooks/fleet/index.ts'
import { Tenant } from '../../hooks/tenant/index.ts'
import { pathOf } from '../../src/client/index.ts'
import { type Cluster, CONTROLLER, STRATEGIES } from '../support/cluster.ts'
import {
  fleetTenant,
  memberCluster,
  needsOcm,
  register,
  startHub,
  startMember,
  startWorkAgent,
} from '../support/fleet.ts'
import { leasehold, until } from '../support/programs.ts'

const inRegion = (region: string) => ({ clusterSelector: { matchLabels: { [REGION_LABEL]: region } } })
// Namesakes, which dynamic-apply would merge in a list.
const members = ['User', 'Group'].map((kind) => ({ kind, name: 'dev', role: 'owner' }))
const template = { spec: { members } }

async function keeps(member: Cluster, name: string) {
  await member.gone(Tenant, { name })
  await until('access to end', async () => (await member.client.list(RoleBinding, { namespace: name })).length === 0)
  return (await member.client.get(Namespace, { name })).status?.phase === 'Active'
}

t.test('a hub and two members', needsOcm('ocm-work'), async (t) => {
  const [east, west] = await Promise.all([startMember(), startMember()])
  t.teardown(() => Promise.all([east.stop(), west.stop()]))

  for (const strategy of STRATEGIES) {
    await t.test(`with the hub under ${strategy}`, { timeout: 900_000 }, async (t) => {
      const hub = await startHub({ strategy })
      const { client } = hub
      await Promise.all([register(hub, 'east'), register(hub, 'west')])
      const agents = { east: await startWorkAgent(hub, east, 'east'), west: await startWorkAgent(hub, west, 'west') }
      t.teardown(() => Promise.all([agents.east.stop(), agents.west.stop(), hub.stop()]))
      const [pay, local, extra] = ['pay', 'local', 'extra'].map((stem) => ({ name: `${stem}-${strategy}` }))
      const edit = (spec: object, ref = pay) => client.patch(FleetTenant, ref, { spec })
      const cli = (...args: string[]) => leasehold([...args, '--kubeconfig', hub.kubeconfig])
      const loseStatus = (kind: any) =>
        client.request({
          method: 'PATCH',
          path: `${pathOf(kind, pay)}/status`,
          body: { status: null },
          contentType: 'application/merge-patch+json',
        })
      const westMember = memberCluster('west', { limits: { tenants: 2 } }, { [REGION_LABEL]: 'eu' })
      await hub.apply(memberCluster('east', { priority: 5 }, { [REGION_LABEL]: 'us' }), westMember)
      await Promise.all(['east', 'west'].map((name) => hub.reaches(MemberCluster, { name })))

      await t.test('a FleetTenant becomes a Ready Tenant on the right member', async (t) => {
        await hub.apply(fleetTenant(pay.name, { ...inRegion('eu'), template }))
        t.match((await hub.reaches(FleetTenant, pay)).status, {
          cluster: 'west',
          placedBecause: /only member that fitted.*east: not selected/,
          member: { ready: true },
        })
        t.same((await west.reaches(Tenant, pay)).spec.members, members)
        t.notOk(await east.client.find(Tenant, pay))
      })

      await t.test('at rest nothing is written', async (t) => {
        t.same(await hub.writesDuringResyncs(fleetTenantHook, pay, 2), [])
        t.same(await hub.writesDuringResyncs(tenantPlacementHook, pay, 2), [])
        t.same(await hub.writesDuringResyncs(memberClusterHook, { name: 'west' }, 2), [])
      })

      await t.test("edits go out, and the member's status comes back", async (t) => {
        await edit({ template: { spec: { tier: 'absent' } } })
        t.match((await hub.reaches(FleetTenant, pay, 'TierNotFound')).status, {
          member: { ready: false },
          conditions: [{ message: /on west: .*absent/ }, { type: 'Stalled' }],
        })
        await edit({ template: { spec: { tier: null } } })
        await hub.reaches(FleetTenant, pay)
      })

      await t.test("a member's own Tenant is neither changed nor deleted, until it is handed over", async (t) => {
        await east.apply({ ...typeOf(Tenant), metadata: local, spec: { quota: { pods: 7 } } })
        await hub.apply(fleetTenant(local.name, { template }))
        t.match((await hub.reaches(FleetTenant, local, 'TenantExists')).status, { cluster: 'east' })
        await client.delete(FleetTenant, local)
        await hub.reaches(TenantPlacement, local, 'Withdrawn')
        t.match(await east.client.get(Tenant, local), { metadata: { generation: 1, deletionTimestamp: undefined } })
        await client.delete(TenantPlacement, local)
        await east.client.patch(Tenant, local, { metadata: { labels: { [FLEET_TENANT_LABEL]: local.name } } })
        await hub.apply(fleetTenant(local.name, { template }))
        await hub.reaches(FleetTenant, local)
        t.match((await east.client.get(Tenant, local)).spec, { members })
      })

      await t.test('a full member gets nothing, and the tenant that waits gets the next Seat', async (t) => {
        await client.patch(MemberCluster, { name: 'west' }, { spec: { limits: { tenants: 1 } } })
        await hub.reaches(MemberCluster, { name: 'west' })
        await hub.apply(fleetTenant(extra.name, inRegion('eu')))
        const { status } = await hub.reaches(FleetTenant, extra, 'NoMemberFits')
        t.equal(status.conditions[0].message, 'east: not selected; west: full (limits.tenants)')
        t.match(await cli('fleet', 'status'), {
          code: 0,
          stdout: /west +Healthy +0 +1\/1 +1 .*100% +none: full[\s\S]*extra-.*: NoMemberFits/,
        })
        await client.delete(FleetTenant, extra)
        await Promise.all([hub.gone(FleetTenant, extra), hub.gone(TenantPlacement, extra)])
        await hub.apply(fleetTenant(extra.name, inRegion('eu')))
        await hub.reaches(FleetTenant, extra, 'NoMemberFits')
        await hub.apply(westMember)
        t.equal((await hub.reaches(FleetTenant, extra)).status.cluster, 'west')
      })

      await t.test('a placement survives lost status, a member that is down and a deleted MemberCluster', async (t) => {
        await edit({ clusterSelector: null })
        await agents.west.stop()
        await register(hub, 'west', 'Unknown')
        await hub.reaches(MemberCluster, { name: 'west' }, 'Unreachable')
        await client.delete(MemberCluster, { name: 'west' })
        await client.delete(ManagedCluster, { name: 'west' })
        await hub.controller.stop()
        await Promise.all([loseStatus(FleetTenant), loseStatus(TenantPlacement)])
        hub.controller.start()
        t.match((await hub.reaches(FleetTenant, pay)).status, { cluster: 'west', placedBecause: /east: not selected/ })
        t.match(await cli('fleet', 'status'), { stdout: /no MemberCluster:\n {2}west: 2 tenants/ })
        agents.west = await startWorkAgent(hub, west, 'west')
      })

      await t.test("without its works, or the member's namespace, the Tenant goes on", async (t) => {
        const { uid } = (await west.client.get(Tenant, pay)).metadata
        await hub.controller.stop()
        for (const { metadata } of await client.list(ManifestWork, { namespace: 'west' })) {
          await client.delete(ManifestWork, metadata)
          await hub.gone(ManifestWork, metadata)
        }
        await client.delete(Namespace, { name: 'west' })
        hub.controller.start()
        await hub.gone(Namespace, { name: 'west' })
        t.equal((await hub.reaches(FleetTenant, pay, 'WaitingForMember')).status.cluster, 'west')
        await agents.west.stop()
        await register(hub, 'west')
        await hub.apply(westMember)
        agents.west = await startWorkAgent(hub, west, 'west')
        await hub.reaches(FleetTenant, pay)
        t.match((await west.client.get(Tenant, pay)).metadata, { uid, deletionTimestamp: undefined })
      })

      await t.test('the record cannot be deleted or changed by accident, and is made again', async (t) => {
        const message = /record of which member/
        await t.rejects(client.delete(TenantPlacement, pay), { message })
        t.match(await hub.kubectl(['delete', 'crd', 'tenantplacements.leasehold.dev']), { code: 1, stderr: message })
        await t.rejects(client.patch(TenantPlacement, pay, { spec: { home: { cluster: 'east' } } }), /moves only/)
        const { metadata } = await client.patch(TenantPlacement, pay, {
          metadata: { annotations: { [FORGET_ANNOTATION]: 'true' } },
        })
        await client.delete(TenantPlacement, pay)
        await until('a new record', async () => (await client.get(TenantPlacement, pay)).metadata.uid !== metadata.uid)
        t.equal((await hub.reaches(TenantPlacement, pay)).spec.home.cluster, 'west')
      })

      await t.test('a tenant moves when its spec says so, and its old namespace is kept', async (t) => {
        await edit({ cluster: 'eats' })
        const { status } = await hub.reaches(FleetTenant, pay, 'CannotMove')
        t.equal(status.conditions[0].message, 'it stays on west. there is no MemberCluster eats')
        await edit({ cluster: null })
        await hub.reaches(MemberCluster, { name: 'west' })
        const { items } = JSON.parse((await cli('fleet', 'rebalance', '--drain', 'west', '-o', 'json')).stdout)
        t.same(items, [{ ...typeOf(FleetTenant), metadata: pay, spec: { cluster: 'east' } }])
        await edit(items[0].spec)
        await east.reaches(Tenant, pay)
        t.ok(await keeps(west, pay.name))
        await edit({ cluster: null })
        await until('the move to end', async () => !(await hub.reaches(FleetTenant, pay)).status.leaving)
        t.match((await hub.reaches(FleetTenant, pay)).status, { cluster: 'east', placedBecause: /moved it from west/ })
        await hub.gone(Seat, { ...pay, namespace: 'west' })
      })

      await t.test(
        'a foreground delete ends access and keeps the namespace, and a namesake returns to it',
        async (t) => {
          await client.patch(MemberCluster, { name: 'east' }, { spec: { cordoned: true } })
          await client.delete(FleetTenant, pay, { propagationPolicy: 'Foreground' })
          await hub.gone(FleetTenant, pay)
          await hub.reaches(TenantPlacement, pay, 'Withdrawn')
          t.ok(await keeps(east, pay.name))
          await hub.apply(fleetTenant(pay.name, { template }))
          if (strategy === 'dynamic-apply') t.match(await cli('adopt', '--all', '--yes'), { code: 0, stderr: /^$/ })
          t.equal((await hub.reaches(FleetTenant, pay)).status.cluster, 'east')
        },
      )

      await t.test('the account can send a member nothing but a Tenant that keeps its namespaces', async (t) => {
        const { spec }: any = await client.get(ManifestWork, { name: `leasehold-${pay.name}`, namespace: 'east' })
        const [tenant] = spec.workload.manifests
        const send = (manifest: object) => {
          const work = { ...typeOf(ManifestWork), metadata: { name: 'other', namespace: 'east' } }
          const changed = { ...work, spec: { ...spec, workload: { manifests: [manifest] } } }
          return hub.as(CONTROLLER).create(ManifestWork, changed, { dryRun: true })
        }
        await t.resolves(send(tenant))
        await t.rejects(send({ ...tenant, kind: 'Tier' }), /carries one Tenant/)
        await t.rejects(send({ ...tenant, spec: { deletionPolicy: 'Delete' } }), /carries one Tenant/)
      })

      await t.test("deleting the FleetTenant CRD keeps members' namespaces and the records", async (t) => {
        t.match(await hub.kubectl(['delete', 'crd', 'fleettenants.leasehold.dev', 'memberclusters.leasehold.dev']), {
          code: 0,
        })
        t.ok(await keeps(east, pay.name))
        t.ok(await keeps(west, extra.name))
        t.equal((await client.get(TenantPlacement, pay)).spec.home?.cluster, 'east')
      })
    })
  }
})
