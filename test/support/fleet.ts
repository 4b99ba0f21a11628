import { mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { typeOf } from 'leasehold/sdk'
import { generate } from 'selfsigned'
import { FleetTenant, fleetHooks, ManagedCluster, MemberCluster } from '../../hooks/fleet/index.ts'
import { hooks as shippedHooks } from '../../hooks/index.ts'
import { tenantHook } from '../../hooks/tenant/index.ts'
import { tierHook } from '../../hooks/tier/index.ts'
import { pathOf } from '../../src/client/index.ts'
import { parseDocuments } from '../../src/files/index.ts'
import { type Cluster, type ClusterOptions, needsCluster, startCluster } from './cluster.ts'
import { daemon, freePort, needs, ROOT, until } from './programs.ts'

const SOURCE = process.env.LEASEHOLD_TEST_OCM
const AGENTS = 'open-cluster-management-agent'
const RBAC = 'rbac.authorization.k8s.io'

/** Options for `t.test`. */
export function needsOcm(...programs: string[]) {
  const options = { ...needsCluster(), ...needs(...programs) }
  if (SOURCE) return options
  const skip = 'NOT RUN: needs LEASEHOLD_TEST_OCM, a checkout of Open Cluster Management'
  console.error(`${process.argv[1]}: ${skip}`)
  return { ...options, skip }
}

const objectsOf = (text: string): any[] => parseDocuments(text, 'manifest').map(({ value }) => value)
export const shipped = (path: string) => objectsOf(readFileSync(join(ROOT, 'manifests', path), 'utf8'))

/** One of OCM's own manifests, with the values that its operator fills in by default. */
function ocm(path: string): any[] {
  const values = { KlusterletName: 'klusterlet', KlusterletNamespace: AGENTS, WorkServiceAccount: 'klusterlet-work-sa' }
  const text = readFileSync(join(SOURCE as string, path), 'utf8')
    .replace(/^\s*"?\{\{.*$/gm, '')
    .replace(/\{\{ \.(\w+) \}\}/g, (_, name) => values[name])
  return objectsOf(text)
}

/** Without conversion, which needs OCM's webhooks. */
const hubCrds = (...names: string[]) =>
  names
    .flatMap((name) => ocm(`manifests/cluster-manager/hub/crds/${name}.crd.yaml`))
    .map((crd) => ({ ...crd, spec: { ...crd.spec, conversion: undefined } }))

const namespace = (name: string) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })

export const fleetTenant = (name: string, spec: object = {}) => ({ ...typeOf(FleetTenant), metadata: { name }, spec })
export const memberCluster = (name: string, spec: object = {}, labels: object = {}) => ({
  ...typeOf(MemberCluster),
  metadata: { name, labels },
  spec,
})

/** As its hook leaves it. */
export function healthyMember(name: string, spec: object = {}, usage: object = {}): any {
  const status = { health: 'Healthy', usage: { tenants: 0, ...usage } }
  return { ...MemberCluster.read(memberCluster(name, spec) as any), status }
}

/** A cluster with the fleet component and OCM's CRDs. */
export function startHub(options: ClusterOptions = {}) {
  const crds = hubCrds(
    '0000_00_clusters.open-cluster-management.io_managedclusters',
    '0000_00_work.open-cluster-management.io_manifestworks',
  )
  const confinement = shipped('components/fleet/confinement.yaml')
  const hooks = [...shippedHooks.filter(({ behaviour }) => !behaviour.optional), ...fleetHooks]
  return startCluster({ hooks, customize: (all) => [...crds, ...confinement, ...all], ...options })
}

/** Writes what OCM's registration programs would. */
export async function register(hub: Cluster, name: string, available = 'True', status: object = {}) {
  await hub.client.apply({ ...namespace(name), plural: 'namespaces', namespaced: false }, namespace(name))
  await hub.client.apply(ManagedCluster, {
    ...typeOf(ManagedCluster),
    metadata: { name },
    spec: { hubAcceptsClient: true },
  } as any)
  const condition = { type: 'ManagedClusterConditionAvailable', status: available, reason: 'Test', message: '' }
  await hub.client.request({
    method: 'PATCH',
    path: `${pathOf(ManagedCluster, { name })}/status`,
    body: { status: { ...status, conditions: [{ ...condition, lastTransitionTime: '2030-01-01T00:00:00Z' }] } },
    contentType: 'application/merge-patch+json',
  })
}

/** A cluster with Tenants, the fleet-member component, and the CRDs and rights that a klusterlet gives its agent. */
export function startMember() {
  const klusterlet = [
    '0000_01_work.open-cluster-management.io_appliedmanifestworks.crd',
    '0000_02_clusters.open-cluster-management.io_clusterclaims.crd',
    'klusterlet-work-serviceaccount',
    'klusterlet-work-clusterrole',
    'klusterlet-work-clusterrolebinding',
    'klusterlet-work-clusterrolebinding-aggregate',
  ].flatMap((name) => ocm(`manifests/klusterlet/managed/${name}.yaml`))
  const aggregate = {
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRole',
    metadata: { name: 'open-cluster-management:klusterlet-work:aggregate' },
    aggregationRule: {
      clusterRoleSelectors: [{ matchLabels: { 'open-cluster-management.io/aggregate-to-work': 'true' } }],
    },
  }
  const component = ['no-takeover', 'work-agent', 'usage']
    .flatMap((name) => shipped(`components/fleet-member/${name}.yaml`))
    .map((object) => (object.kind === 'CronJob' ? { ...object, spec: { ...object.spec, suspend: true } } : object))
  return startCluster({
    hooks: [tenantHook, tierHook],
    customize: (all) => [namespace(AGENTS), ...klusterlet, aggregate, ...component, ...all],
  })
}

export async function kubeconfigOf(cluster: Cluster, account: string, inNamespace: string): Promise<string> {
  const { stdout } = await cluster.kubectl(['create', 'token', account, '-n', inNamespace, '--duration=24h'])
  return cluster.writeKubeconfig(stdout.trim())
}

/** OCM's programs serve metrics on every interface unless they are told an address. */
async function startOcm(program: string, command: string, on: Cluster, flags: Record<string, string>) {
  const all = { listen: `127.0.0.1:${await freePort()}`, namespace: AGENTS, 'disable-leader-election': true, ...flags }
  const args = Object.entries(all).map(([flag, value]) => `--${flag}=${value}`)
  return daemon(program, [command, ...args], join(on.folder, `${program}-${command}.log`), { TMPDIR: on.folder })
}

/** OCM's work agent, with the rights that OCM gives it on the hub, and on the member those of our component. */
export async function startWorkAgent(hub: Cluster, member: Cluster, name: string) {
  const [role] = ocm('pkg/registration/hub/manifests/rbac/managedcluster-work-clusterrole.yaml')
  const account = { kind: 'ServiceAccount', name: `agent-${name}`, namespace: 'default' }
  await hub.apply(
    role,
    { apiVersion: 'v1', kind: account.kind, metadata: { name: account.name, namespace: account.namespace } },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'RoleBinding',
      metadata: { name: 'work-agent', namespace: name },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role.metadata.name },
      subjects: [account],
    },
  )
  return startOcm('ocm-work', 'agent', member, {
    kubeconfig: member.kubeconfig,
    'spoke-kubeconfig': await kubeconfigOf(member, 'klusterlet-work-sa', AGENTS),
    'spoke-cluster-name': name,
    'workload-source-config': await kubeconfigOf(hub, account.name, account.namespace),
  })
}

/** OCM's hub controller, which makes a cluster's namespace and watches its lease. */
export async function startRegistrationController(hub: Cluster) {
  await hub.apply(
    namespace(AGENTS),
    ...hubCrds(
      '0000_00_clusters.open-cluster-management.io_managedclustersets',
      '0000_01_clusters.open-cluster-management.io_managedclustersetbindings',
      '0000_01_addon.open-cluster-management.io_managedclusteraddons',
    ),
  )
  await until(
    'the CRDs',
    async () => (await hub.kubectl(['wait', '--for=condition=Established', 'crd', '--all'])).code === 0,
  )
  return startOcm('ocm-registration', 'controller', hub, { kubeconfig: hub.kubeconfig })
}

/** OCM's registration agent, as it runs once it has joined. The certificate only names it: it signs in with a token. */
export async function startRegistrationAgent(hub: Cluster, member: Cluster, name: string) {
  const commonName = `system:open-cluster-management:${name}:agent`
  const groups = [`system:open-cluster-management:${name}`, 'system:open-cluster-management:managed-clusters']
  const subject = [
    { name: 'commonName', value: commonName },
    ...groups.map((value) => ({ name: 'organizationName', value })),
  ]
  const pair = await generate(subject, { keyType: 'ec' })
  const stringData = { 'tls.crt': pair.cert, 'tls.key': pair.private, kubeconfig: readFileSync(hub.kubeconfig, 'utf8') }
  await member.apply({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'hub-kubeconfig-secret', namespace: AGENTS },
    stringData,
  })
  const folder = join(member.folder, 'hub-kubeconfig')
  mkdirSync(folder, { recursive: true })
  return startOcm('ocm-registration', 'agent', member, {
    kubeconfig: member.kubeconfig,
    'bootstrap-kubeconfig': hub.kubeconfig,
    'hub-kubeconfig-dir': folder,
    'spoke-cluster-name': name,
    'agent-id': 'agent',
  })
}
