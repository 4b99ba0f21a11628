import type { PolicyRule } from 'kubernetes-types/rbac/v1.js'
import { build, ClusterRole, clusterRoleRef, NetworkPolicy, RoleBinding } from 'leasehold/sdk'
import { aggregationLabel } from '../tenant/index.ts'
import { ACCOUNT, API_PORT, INSTANCE_LABEL, Service, VIRTUAL_CLUSTER_LABEL } from './layout.ts'
import type { VirtualCluster } from './schema.ts'

export const CONTROL_PLANE_ROLE = 'leasehold-virtual-cluster-control-plane'
export const SETUP_ROLE = 'leasehold-virtual-cluster-setup'

const READ = ['get', 'list', 'watch']
const WRITE = ['create', 'update', 'patch', 'delete']
const rule = (group: string, resources: string[], verbs: string[]): PolicyRule => ({
  apiGroups: [group],
  resources,
  verbs,
})

function role(name: string, rules: PolicyRule[], joins?: string): ClusterRole {
  const metadata = joins ? { name, labels: { [aggregationLabel(joins)]: 'true' } } : { name }
  return build(ClusterRole, { metadata, rules })
}

export const roles: ClusterRole[] = [
  // Any developer can run a pod as this account, so it has no right that they lack. vCluster's own chart would add
  // writing Endpoints, which reach past a namespace, and the status of pods.
  role(CONTROL_PLANE_ROLE, [
    rule('', ['pods', 'services', 'configmaps', 'secrets', 'persistentvolumeclaims'], [...READ, ...WRITE]),
    rule('', ['pods/exec', 'pods/attach', 'pods/portforward'], ['get', 'create']),
    rule('', ['pods/ephemeralcontainers', 'pods/resize'], ['update', 'patch']),
    rule('', ['pods/log', 'endpoints', 'events'], READ),
    rule('', ['serviceaccounts'], ['create', 'patch']),
    rule('discovery.k8s.io', ['endpointslices'], READ),
    rule('events.k8s.io', ['events'], READ),
    rule('networking.k8s.io', ['ingresses'], [...READ, ...WRITE]),
    rule('policy', ['poddisruptionbudgets'], [...READ, ...WRITE]),
  ]),
  role(SETUP_ROLE, [rule('', ['serviceaccounts'], ['create'])]),
  role('leasehold-virtual-cluster-viewer', [rule('leasehold.dev', ['virtualclusters'], READ)], 'viewer'),
  role(
    'leasehold-virtual-cluster-developer',
    [rule('leasehold.dev', ['virtualclusters'], [...WRITE, 'deletecollection'])],
    'developer',
  ),
]

/** Members may not touch a binding whose name starts so. */
export const bindingName = (pod: string) => `leasehold-${pod}`

function binding({ metadata: { namespace } }: VirtualCluster, pod: string, account: string, roleName: string) {
  return build(RoleBinding, {
    metadata: { name: bindingName(pod) },
    roleRef: clusterRoleRef(roleName),
    subjects: [{ kind: 'ServiceAccount', name: account, namespace }],
  })
}

export function controlPlaneBinding(parent: VirtualCluster, instance: string): RoleBinding {
  return binding(parent, instance, ACCOUNT, CONTROL_PLANE_ROLE)
}

/** `default` is the only account sure to exist. It has this one right until the setup pod has made ours. */
export function setupBinding(parent: VirtualCluster, pod: string): RoleBinding {
  return binding(parent, pod, 'default', SETUP_ROLE)
}

/** Only managers may write the first label, so no workload can pose as the control plane. */
function selectorOf({ metadata }: VirtualCluster, instance: string): Record<string, string> {
  return { [VIRTUAL_CLUSTER_LABEL]: metadata.name, [INSTANCE_LABEL]: instance }
}

export function service(parent: VirtualCluster, instance: string): Service {
  const ports = [
    { name: 'https', port: 443, targetPort: API_PORT, protocol: 'TCP' },
    { name: 'kubelet', port: 10250, targetPort: API_PORT, protocol: 'TCP' },
  ]
  // There is no other pod to turn to, so a sidecar that restarts must not cut the API server off.
  const spec = { selector: selectorOf(parent, instance), ports, publishNotReadyAddresses: true }
  return build(Service, { metadata: { name: instance }, spec })
}

/** A key that someone kept is of no use without a way in, so this holds even where the Tier isolates nothing. */
export function networkPolicy(parent: VirtualCluster, instance: string): NetworkPolicy {
  return build(NetworkPolicy, {
    metadata: { name: instance },
    spec: {
      podSelector: { matchLabels: selectorOf(parent, instance) },
      policyTypes: ['Ingress'],
      ingress: [{ from: [{ podSelector: {} }] }],
    },
  })
}
