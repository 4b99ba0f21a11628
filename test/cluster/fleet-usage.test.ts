import { typeOf } from 'leasehold/sdk'
import t from 'tap'
import { FleetTenant, ManagedCluster, MemberCluster } from '../../hooks/fleet/index.ts'
import { Tenant } from '../../hooks/tenant/index.ts'
import {
  fleetTenant,
  kubeconfigOf,
  memberCluster,
  needsOcm,
  startHub,
  startMember,
  startRegistrationAgent,
  startRegistrationController,
} from '../support/fleet.ts'
import { leasehold, until } from '../support/programs.ts'

t.test("health and usage arrive through OCM's registration programs", needsOcm('ocm-registration'), async (t) => {
  const [hub, member] = await Promise.all([startHub(), startMember()])
  const controller = await startRegistrationController(hub)
  const east = { name: 'east' }
  await hub.apply(memberCluster('east', { limits: { memoryPercent: 50 } }))
  await hub.reaches(MemberCluster, east, 'NotJoined')
  await hub.apply({
    ...typeOf(ManagedCluster),
    metadata: east,
    spec: { hubAcceptsClient: true, leaseDurationSeconds: 2 },
  })
  const agent = await startRegistrationAgent(hub, member, 'east')
  t.teardown(() => Promise.all([agent, controller, hub, member].map((each) => each.stop())))

  const status = { capacity: { cpu: '8', memory: '16Gi' } }
  await member.client.request({ method: 'POST', path: '/api/v1/nodes', body: { metadata: { name: 'node' }, status } })
  await hub.reaches(MemberCluster, east)
  await hub.apply(fleetTenant('late'))
  const waitsFor = (cause: RegExp) =>
    until(String(cause), async () =>
      cause.test((await hub.reaches(FleetTenant, { name: 'late' }, 'NoMemberFits')).status.conditions[0].message),
    )
  await waitsFor(/no usage known for limits.memoryPercent/)

  await member.apply({ ...typeOf(Tenant), metadata: { name: 'local' } })
  await member.reaches(Tenant, { name: 'local' })
  const resources = { requests: { cpu: '2', memory: '12Gi' }, limits: { memory: '12Gi' } }
  const securityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } }
  const spec = {
    securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [{ name: 'main', image: 'registry.example.com/app', resources, securityContext }],
  }
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'app', namespace: 'local' }, spec }
  await until('the pod', () => member.apply(pod).then(() => true))
  await until('its use', async () => (await member.client.get(Tenant, { name: 'local' })).status?.used?.pods)
  const kubeconfig = await kubeconfigOf(member, 'leasehold-usage', 'leasehold-system')
  const report = () => leasehold(['fleet', 'report', '--kubeconfig', kubeconfig])
  t.match(await report(), { code: 0, stdout: /^reported/ })
  t.match(await report(), { code: 0, stdout: /^unchanged/ })
  await waitsFor(/full \(limits.memoryPercent\)/)
  const { usage } = (await hub.reaches(MemberCluster, east)).status
  t.same(usage, { tenants: 0, namespaces: 7, cpuPercent: 25, memoryPercent: 75 })

  await agent.stop()
  await t.resolves(hub.reaches(MemberCluster, east, 'Unreachable'))
})
