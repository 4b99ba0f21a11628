import type * as Core from 'kubernetes-types/core/v1.js'
import type * as Networking from 'kubernetes-types/networking/v1.js'
import type * as Rbac from 'kubernetes-types/rbac/v1.js'
import type * as Scheduling from 'kubernetes-types/scheduling/v1.js'
import type { Kind, KubeObject, Stored } from './objects.ts'

export type Namespace = Stored<Core.Namespace>
export const Namespace: Kind<Namespace> = {
  apiVersion: 'v1',
  kind: 'Namespace',
  plural: 'namespaces',
  namespaced: false,
  settledStatus: () => ({ phase: 'Active' }),
}

export type ResourceQuota = Stored<Core.ResourceQuota>
export const ResourceQuota: Kind<ResourceQuota> = {
  apiVersion: 'v1',
  kind: 'ResourceQuota',
  plural: 'resourcequotas',
  namespaced: true,
  settledStatus: ({ spec }) => ({
    hard: spec?.hard,
    used: Object.fromEntries(Object.keys(spec?.hard ?? {}).map((resource) => [resource, '0'])),
  }),
}

export type LimitRange = Stored<Core.LimitRange>
export const LimitRange: Kind<LimitRange> = {
  apiVersion: 'v1',
  kind: 'LimitRange',
  plural: 'limitranges',
  namespaced: true,
}

export type PersistentVolumeClaim = Stored<Core.PersistentVolumeClaim>
export const PersistentVolumeClaim: Kind<PersistentVolumeClaim> = {
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  plural: 'persistentvolumeclaims',
  namespaced: true,
  settledStatus: ({ spec }) => ({ phase: 'Bound', capacity: spec?.resources?.requests }),
}

export type Pod = Stored<Core.Pod>
export const Pod: Kind<Pod> = {
  apiVersion: 'v1',
  kind: 'Pod',
  plural: 'pods',
  namespaced: true,
  settledStatus: () => ({ phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] }),
}

export type NetworkPolicy = Stored<Networking.NetworkPolicy>
export const NetworkPolicy: Kind<NetworkPolicy> = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'NetworkPolicy',
  plural: 'networkpolicies',
  namespaced: true,
}

export type RoleBinding = Stored<Rbac.RoleBinding>
export const RoleBinding: Kind<RoleBinding> = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'RoleBinding',
  plural: 'rolebindings',
  namespaced: true,
}

export type ClusterRole = Stored<Rbac.ClusterRole>
export const ClusterRole: Kind<ClusterRole> = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  plural: 'clusterroles',
  namespaced: false,
}

export type ClusterRoleBinding = Stored<Rbac.ClusterRoleBinding>
export const ClusterRoleBinding: Kind<ClusterRoleBinding> = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRoleBinding',
  plural: 'clusterrolebindings',
  namespaced: false,
}

export type PriorityClass = Stored<Scheduling.PriorityClass>
export const PriorityClass: Kind<PriorityClass> = {
  apiVersion: 'scheduling.k8s.io/v1',
  kind: 'PriorityClass',
  plural: 'priorityclasses',
  namespaced: false,
}

export const ValidatingAdmissionPolicy: Kind<KubeObject> = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingAdmissionPolicy',
  plural: 'validatingadmissionpolicies',
  namespaced: false,
}

export const ValidatingAdmissionPolicyBinding: Kind<KubeObject> = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingAdmissionPolicyBinding',
  plural: 'validatingadmissionpolicybindings',
  namespaced: false,
}
