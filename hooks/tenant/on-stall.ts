import type { Subject } from 'kubernetes-types/rbac/v1.js'
import {
  type Binding,
  ClusterRoleBinding,
  type FinalizeContext,
  hasIntruder,
  hold,
  isRecord,
  isTerminating,
  Namespace,
  RoleBinding,
  type StallResult,
} from 'leasehold/sdk'
import { BUILT_IN_ROLES } from '../tier/index.ts'
import { stillEntitled, withSubjects } from './access.ts'
import { freeze, frozenAccounts } from './freeze.ts'
import { ROLE_LABEL } from './labels.ts'
import { bindingName, roleBinding, subjectsByRole } from './role-bindings.ts'
import { clusterRoleOf } from './roles.ts'
import {
  listedNamespaces,
  type Member,
  Member as MemberSchema,
  type TenantNamespace,
  type TenantStatus,
} from './schema.ts'
import { selfServiceBinding, selfServiceName } from './self-service.ts'

function named(list: unknown): Record<string, unknown>[] {
  return Array.isArray(list) ? list.filter((item) => isRecord(item) && typeof item.name === 'string') : []
}

function baseName({ metadata }: Binding): string {
  return metadata.name.replace(/\.\d+$/, '')
}

/** Rebuilt from the spec and the binding's own fields, never from a record of what was applied, which can be forged. */
function narrowed(stored: RoleBinding, entitled: (role: string) => Subject[]): RoleBinding[] {
  const { name, namespace = '', labels } = stored.metadata
  const role = labels?.[ROLE_LABEL] ?? ''
  const clusterRole = BUILT_IN_ROLES.includes(role) ? clusterRoleOf(role) : stored.roleRef?.name
  const genuine =
    stored.roleRef?.kind === 'ClusterRole' &&
    stored.roleRef.name === clusterRole &&
    baseName(stored) === bindingName(role, clusterRole)
  if (!genuine) return []
  const subjects = stillEntitled(stored, entitled(role))
  return hasIntruder(stored, subjects) ? [] : [roleBinding(namespace, { name, role, clusterRole, subjects })]
}

/** Revokes and freezes while the tenant cannot be served. It reads of the spec whatever can be read. */
export function onStall({ parent, observed }: FinalizeContext<unknown, TenantStatus>): StallResult<TenantStatus> {
  const spec = isRecord(parent.spec) ? parent.spec : {}
  const tenant = parent.metadata.name
  const members = named(spec.members).map((member) => ({
    ...member,
    role: member.role ?? MemberSchema.properties.role.default,
  })) as Member[]
  const byRole = subjectsByRole(members)
  const entries = Array.isArray(spec.namespaces) ? (named(spec.namespaces) as TenantNamespace[]) : undefined
  const listed = new Set(listedNamespaces({ ...parent, spec: { namespaces: entries } }).map((entry) => entry.name))
  const namespaces = observed.list(Namespace).filter((namespace) => !isTerminating(namespace))
  const owned = new Set(namespaces.map((namespace) => namespace.metadata.name))

  const bindings = observed.list(RoleBinding).flatMap((stored) => {
    const namespace = stored.metadata.namespace ?? ''
    return owned.has(namespace) ? narrowed(stored, (role) => (listed.has(namespace) && byRole.get(role)) || []) : []
  })
  const selfService = observed.list(ClusterRoleBinding).flatMap((stored) => {
    const genuine = baseName(stored) === selfServiceName(tenant) && stored.roleRef?.name === selfServiceName(tenant)
    const owners = stillEntitled(stored, byRole.get('owner') ?? [])
    return genuine && !hasIntruder(stored, owners)
      ? [withSubjects(selfServiceBinding(tenant, stored.metadata.name, []), owners)]
      : []
  })
  const accounts = frozenAccounts(members, [...owned].sort())
  const frozen = spec.frozen === true ? namespaces.map((namespace) => freeze(hold(namespace), accounts)) : []
  // Without a Tier to offer it, self-service stops.
  return { children: [...frozen, ...bindings, ...selfService], status: { maxNamespaces: undefined } }
}
