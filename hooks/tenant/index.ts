import { ClusterRole, ClusterRoleBinding, defineHook, Namespace, PriorityClass, RoleBinding } from 'leasehold/sdk'
import { BUILT_IN_ROLES, Tier } from '../tier/index.ts'
import { GUARD_KINDS } from './guards.ts'
import { onStall } from './on-stall.ts'
import { protectionPolicies } from './policies/protection.ts'
import { tenantEditsPolicy } from './policies/tenant-edits.ts'
import { tierRulePolicies } from './policies/tier-rules.ts'
import { reasons } from './reasons.ts'
import { clusterRoleOf, memberRoles } from './roles.ts'
import { type Tenant as TenantResource, TenantSpec, TenantStatus } from './schema.ts'
import { SELF_SERVICE_VERBS } from './self-service.ts'
import { sync } from './sync.ts'

export { personalTenantName } from '../tier/index.ts'
export * from './labels.ts'
export { type Rule, ruleList, ruleText, unlessAny, unlessEmpty, valueRule } from './policies/rule.ts'
export { policiesFor as tierPolicies } from './policies/tier-rules.ts'
export { aggregationLabel } from './roles.ts'
export { listedNamespaces, type Member, type TenantNamespace, type TenantSpec } from './schema.ts'

export const tenantHook = defineHook({
  apiVersion: 'leasehold.dev/v1alpha1',
  kind: 'Tenant',
  plural: 'tenants',
  namespaced: false,
  description: 'A team or person with namespaces of their own, guarded by the rules of a Tier.',
  spec: TenantSpec,
  status: TenantStatus,
  example: { members: [{ kind: 'User', name: 'dev@example.com', role: 'owner' }] },
  columns: [
    { name: 'Tier', jsonPath: '.spec.tier' },
    { name: 'CPU', jsonPath: '.status.summary.cpu' },
    { name: 'Memory', jsonPath: '.status.summary.memory' },
    { name: 'Pods', jsonPath: '.status.summary.pods' },
    { name: 'Frozen', jsonPath: '.spec.frozen', type: 'boolean', wide: true },
  ],
  children: [
    { kind: Namespace, keep: true },
    ...GUARD_KINDS.map((kind) => ({ kind, keep: true, ownStatusPolicy: true })),
    { kind: RoleBinding, grants: true },
    { kind: ClusterRole },
    { kind: ClusterRoleBinding, grants: true },
  ],
  related: [
    { kind: Tier, select: ({ spec }) => ({ names: [spec.tier] }) },
    { kind: PriorityClass, select: () => ({}) },
  ],
  rights: [
    {
      apiGroups: ['rbac.authorization.k8s.io'],
      resources: ['clusterroles'],
      resourceNames: BUILT_IN_ROLES.map(clusterRoleOf),
      verbs: ['bind'],
    },
    // Kubernetes lets an account grant only the rights that it holds.
    { apiGroups: ['leasehold.dev'], resources: ['tenants'], verbs: SELF_SERVICE_VERBS },
  ],
  policies: [...tierRulePolicies, ...protectionPolicies, tenantEditsPolicy],
  installs: memberRoles,
  reasons,
  sync,
  onStall,
  waivesKeeping: ({ spec }) => spec.deletionPolicy === 'Delete',
})

export type Tenant = TenantResource
export const Tenant = tenantHook.parent
