import type { PolicyRule } from 'kubernetes-types/rbac/v1.js'
import { build, ClusterRole } from 'leasehold/sdk'

export function clusterRoleOf(role: string): string {
  return `leasehold-${role}`
}

/** A ClusterRole with this label, set to "true", joins the role and those above it. */
export function aggregationLabel(role: string): string {
  return `leasehold.dev/aggregate-to-${role}`
}

const READ = ['get', 'list', 'watch']
const WRITE = ['create', 'update', 'patch', 'delete', 'deletecollection']

function rules(verbs: string[], resourcesByGroup: Record<string, string[]>): PolicyRule[] {
  return Object.entries(resourcesByGroup).map(([group, resources]) => ({ apiGroups: [group], resources, verbs }))
}

const WORKLOADS = {
  '': [
    'pods',
    'services',
    'configmaps',
    'persistentvolumeclaims',
    'serviceaccounts',
    'replicationcontrollers',
    'replicationcontrollers/scale',
  ],
  apps: [
    'deployments',
    'deployments/scale',
    'replicasets',
    'replicasets/scale',
    'statefulsets',
    'statefulsets/scale',
    'daemonsets',
  ],
  batch: ['jobs', 'cronjobs'],
  autoscaling: ['horizontalpodautoscalers'],
  policy: ['poddisruptionbudgets'],
  'coordination.k8s.io': ['leases'],
  'networking.k8s.io': ['ingresses'],
  'gateway.networking.k8s.io': ['httproutes', 'grpcroutes', 'gateways'],
  'leasehold.dev': ['workspaces'],
}

const ACCESS = { 'rbac.authorization.k8s.io': ['roles', 'rolebindings'], 'networking.k8s.io': ['networkpolicies'] }

/** From the least to the most. Nobody may write Endpoints or impersonate, both of which reach past a namespace. */
const RIGHTS: Record<string, PolicyRule[]> = {
  viewer: [
    ...rules(READ, WORKLOADS),
    ...rules(READ, ACCESS),
    ...rules(READ, {
      '': ['namespaces', 'pods/log', 'endpoints', 'events', 'resourcequotas', 'limitranges'],
      apps: ['controllerrevisions'],
      'discovery.k8s.io': ['endpointslices'],
      'events.k8s.io': ['events'],
      'metrics.k8s.io': ['pods'],
    }),
  ],
  developer: [
    ...rules(WRITE, WORKLOADS),
    ...rules([...READ, ...WRITE], { '': ['secrets'] }),
    ...rules(['get', 'create'], {
      '': ['pods/exec', 'pods/attach', 'pods/portforward', 'pods/proxy', 'services/proxy'],
    }),
    ...rules(['update', 'patch'], { '': ['pods/ephemeralcontainers', 'pods/resize'] }),
    ...rules(['create'], { '': ['pods/eviction', 'serviceaccounts/token'] }),
    ...rules(['create', 'patch'], { '': ['events'], 'events.k8s.io': ['events'] }),
  ],
  owner: rules(WRITE, ACCESS),
}

export const memberRoles: ClusterRole[] = Object.entries(RIGHTS).flatMap(([role, rights], index, all) => [
  build(ClusterRole, {
    metadata: { name: clusterRoleOf(role) },
    aggregationRule: {
      clusterRoleSelectors: all
        .slice(0, index + 1)
        .map(([included]) => ({ matchLabels: { [aggregationLabel(included)]: 'true' } })),
    },
  }),
  build(ClusterRole, {
    metadata: { name: `${clusterRoleOf(role)}-base`, labels: { [aggregationLabel(role)]: 'true' } },
    rules: rights,
  }),
])
