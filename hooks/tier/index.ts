import {
  build,
  ClusterRole,
  ClusterRoleBinding,
  clusterRoleRef,
  defineHook,
  describe,
  hasIntruder,
  hasSubjects,
  type Resource,
  ready,
  reconciling,
  splitSubjects,
  subjectOf,
} from 'leasehold/sdk'
import { JOIN_VERB, joinPolicy, joinRole } from './join.ts'
import { reasons } from './reasons.ts'
import { resolveTier } from './resolve.ts'
import { TierSpec } from './schema.ts'

export { ADMINISTERS_TENANTS, JOIN_VERB } from './join.ts'
export { isLabelKey } from './label-key.ts'
export type { ContainerLimits } from './limits.ts'
export { PERSONAL_NAME_VARIABLES, personalTenantName } from './personal-name.ts'
export { BASE_BUDGET, type Quantities, QuantityMap, quotaResources, VIRTUAL_CLUSTER_COUNT } from './quota-schema.ts'
export { resolveTier } from './resolve.ts'
export { LabelValue, RULE_NAMES, type RuleName } from './rules-schema.ts'
export { BUILT_IN_ROLES, MOST_NAMESPACES, type TierSpec } from './schema.ts'

/** Reports a Tier's mistakes on the Tier itself, and lets the groups that it names create their own Tenants. */
export const tierHook = defineHook({
  apiVersion: 'leasehold.dev/v1alpha1',
  kind: 'Tier',
  plural: 'tiers',
  namespaced: false,
  description: 'The budget, limits, network isolation and rules that a group of Tenants share.',
  spec: TierSpec,
  columns: [{ name: 'Pod security', jsonPath: '.spec.podSecurity' }],
  shipped: { default: {} },
  children: [{ kind: ClusterRole }, { kind: ClusterRoleBinding, grants: true }],
  // Kubernetes lets an account grant only the rights that it holds.
  rights: [
    { apiGroups: ['leasehold.dev'], resources: ['tenants'], verbs: ['create'] },
    { apiGroups: ['leasehold.dev'], resources: ['tiers'], verbs: [JOIN_VERB] },
  ],
  policies: [joinPolicy],
  reasons,
  sync({ parent, observed }) {
    resolveTier(parent.spec)
    if (!parent.spec.personal) return { state: ready(), children: [] }
    const role = joinRole(parent.metadata.name)
    const { name } = role.metadata
    // Only a role that is observed is known to be ours.
    if (!observed.get(ClusterRole, name)) {
      return { state: reconciling('WaitingForChildren', `waiting for ${describe(role)}`), children: [role] }
    }
    const groups = parent.spec.personal.groups.map((group) => subjectOf({ kind: 'Group', name: group }))
    const subjects = splitSubjects(name, groups)[0]?.subjects
    const binding = build(ClusterRoleBinding, { metadata: { name }, roleRef: clusterRoleRef(name), subjects })
    const stored = observed.get(ClusterRoleBinding, name)
    return {
      state: hasSubjects(stored, subjects)
        ? ready()
        : reconciling('WaitingForChildren', `waiting for ${describe(binding)}`),
      children: hasIntruder(stored, subjects) ? [role] : [role, binding],
    }
  },
})

export type Tier = Resource<TierSpec>
export const Tier = tierHook.parent
