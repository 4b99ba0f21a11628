import type { Subject } from 'kubernetes-types/rbac/v1.js'
import { build, ClusterRole, ClusterRoleBinding, clusterRoleRef, splitSubjects } from 'leasehold/sdk'

export const SELF_SERVICE_VERBS = ['get', 'list', 'watch', 'update', 'patch']

export function selfServiceName(tenant: string): string {
  return `leasehold-tenant:${tenant}`
}

export function selfServiceRole(tenant: string): ClusterRole {
  return build(ClusterRole, {
    metadata: { name: selfServiceName(tenant) },
    rules: [
      { apiGroups: ['leasehold.dev'], resources: ['tenants'], resourceNames: [tenant], verbs: SELF_SERVICE_VERBS },
    ],
  })
}

export function selfServiceBinding(tenant: string, name: string, subjects: Subject[]): ClusterRoleBinding {
  return build(ClusterRoleBinding, {
    metadata: { name },
    roleRef: clusterRoleRef(selfServiceName(tenant)),
    subjects,
  })
}

export function selfServiceBindings(tenant: string, owners: readonly Subject[]): ClusterRoleBinding[] {
  return splitSubjects(selfServiceName(tenant), owners).map(({ name, subjects }) =>
    selfServiceBinding(tenant, name, subjects),
  )
}
