import type { PolicyRule } from 'kubernetes-types/rbac/v1.js'
import {
  build,
  ClusterRole,
  ClusterRoleBinding,
  clusterRoleRef,
  KEEPER_NAME,
  type KubeObject,
  Namespace,
  RoleBinding,
} from 'leasehold/sdk'
import { aggregationLabel } from '../tenant/roles.ts'
import { homePolicy } from './home-policy.ts'
import { installerOnlyPolicy } from './installer-only.ts'
import { PREPARE_ROLE } from './job.ts'
import { CLUSTER_JOB_NAMESPACE, TENANT_ACCOUNT } from './names.ts'

const READ = ['get', 'list', 'watch']
const WRITE = ['create', 'update', 'patch', 'delete']
const ours = (resources: string[], verbs: string[]): PolicyRule => ({ apiGroups: ['leasehold.dev'], resources, verbs })

function role(name: string, rules: PolicyRule[], joins?: string): ClusterRole {
  return build(ClusterRole, {
    metadata: { name, labels: joins ? { [aggregationLabel(joins)]: 'true' } : undefined },
    rules,
  })
}

const group = (name: string) => [{ apiGroup: 'rbac.authorization.k8s.io', kind: 'Group', name }]

function everywhere(name: string, rules: PolicyRule[], subjects: ReturnType<typeof group>): KubeObject[] {
  return [role(name, rules), build(ClusterRoleBinding, { metadata: { name }, roleRef: clusterRoleRef(name), subjects })]
}

export const addonInstalls: KubeObject[] = [
  role('leasehold-addon-viewer', [ours(['addons'], READ)], 'viewer'),
  role('leasehold-addon-developer', [ours(['addons'], [...WRITE, 'deletecollection'])], 'developer'),
  // A create can be limited by name when it is a server-side apply.
  role(PREPARE_ROLE, [
    { apiGroups: [''], resources: ['serviceaccounts'], resourceNames: [TENANT_ACCOUNT], verbs: ['create', 'patch'] },
  ]),
  ...everywhere(
    'leasehold-catalogue-reader',
    [
      ours(['packages', 'addoninstallers'], READ),
      // An installer needs the keeper's UID to retain a claim.
      {
        apiGroups: ['scheduling.k8s.io'],
        resources: ['priorityclasses'],
        resourceNames: [KEEPER_NAME],
        verbs: ['get'],
      },
    ],
    group('system:authenticated'),
  ),
]

const CLUSTER_ACCOUNTS = group(`system:serviceaccounts:${CLUSTER_JOB_NAMESPACE}`)
const JOB_ROLE = 'leasehold-cluster-addon-job'

/** What any ClusterAddon's Job needs, so that an administrator grants only what the chart does. */
export const clusterAddonInstalls: KubeObject[] = [
  build(Namespace, {
    metadata: { name: CLUSTER_JOB_NAMESPACE, labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } },
  }),
  ...everywhere(
    'leasehold-cluster-addon-installer',
    [
      ours(['addons', 'clusteraddons'], ['get', 'list']),
      // For dependencies. A policy lets an account name only itself.
      ours(['clusteraddons'], ['create']),
      { apiGroups: [''], resources: ['namespaces'], verbs: ['get'] },
      { apiGroups: [''], resources: ['persistentvolumeclaims'], verbs: ['list'] },
      // To find the claims of those that an operator has made.
      { apiGroups: ['apps'], resources: ['statefulsets'], verbs: ['list'] },
      { apiGroups: ['apiextensions.k8s.io'], resources: ['customresourcedefinitions'], verbs: ['get', 'list'] },
    ],
    CLUSTER_ACCOUNTS,
  ),
  role(JOB_ROLE, [
    { apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'list', ...WRITE] },
    { apiGroups: [''], resources: ['secrets'], verbs: ['get', ...WRITE] },
    { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['get', ...WRITE] },
    { apiGroups: ['batch'], resources: ['jobs'], verbs: ['patch'] },
  ]),
  build(RoleBinding, {
    metadata: { name: JOB_ROLE, namespace: CLUSTER_JOB_NAMESPACE },
    roleRef: clusterRoleRef(JOB_ROLE),
    subjects: CLUSTER_ACCOUNTS,
  }),
  ...installerOnlyPolicy,
  ...homePolicy,
]
