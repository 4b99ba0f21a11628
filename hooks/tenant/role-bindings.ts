import type { Subject } from 'kubernetes-types/rbac/v1.js'
import {
  build,
  childName,
  clusterRoleRef,
  DNS_NAME_PATTERN,
  RoleBinding,
  splitSubjects,
  subjectOf,
} from 'leasehold/sdk'
import { BUILT_IN_ROLES, type TierSpec } from '../tier/index.ts'
import type { Findings } from './findings.ts'
import { GUARD_NAME, ROLE_LABEL } from './labels.ts'
import { clusterRoleOf } from './roles.ts'
import type { Member } from './schema.ts'

/** One binding, to be made in each of the tenant's namespaces. */
export interface Grant {
  name: string
  role: string
  clusterRole: string
  subjects: Subject[]
}

/** A binding's role cannot change, so a named role's binding carries the ClusterRole in its name. */
export function bindingName(role: string, clusterRole: string): string {
  return BUILT_IN_ROLES.includes(role) ? clusterRoleOf(role) : childName([GUARD_NAME, role, clusterRole])
}

export function subjectsByRole(members: readonly Member[]): Map<string, Subject[]> {
  const byRole = new Map<string, Subject[]>()
  for (const member of members) {
    const subjects = byRole.get(member.role) ?? []
    byRole.set(member.role, subjects)
    subjects.push(subjectOf(member))
  }
  return byRole
}

const ACCOUNT_NAME = new RegExp(DNS_NAME_PATTERN)

function faultOf({ kind, name, namespace, role }: Member, roles: readonly string[]): [string, string] | undefined {
  if (!roles.includes(role)) return ['role', `"${role}" is not one of this Tier's roles: ${roles.join(', ')}`]
  if (kind !== 'ServiceAccount') return namespace ? ['namespace', 'only a ServiceAccount has one'] : undefined
  if (!namespace) return ['namespace', 'is required for a ServiceAccount']
  // The API server would refuse the whole binding.
  return ACCOUNT_NAME.test(name) ? undefined : ['name', "expected a ServiceAccount's own name, without its namespace"]
}

export function validMembers(members: readonly Member[], tier: TierSpec, findings: Findings): Member[] {
  const roles = [...BUILT_IN_ROLES, ...tier.roles.map((role) => role.name)]
  return members.filter((member, index) => {
    const fault = faultOf(member, roles)
    if (fault) findings.stall('InvalidMember', fault[1], ['spec', 'members', index, fault[0]])
    return !fault
  })
}

export function grantsFor(byRole: ReadonlyMap<string, Subject[]>, tier: TierSpec): Grant[] {
  const grants: Grant[] = []
  for (const [role, members] of byRole) {
    const clusterRole = tier.roles.find((named) => named.name === role)?.clusterRole ?? clusterRoleOf(role)
    for (const { name, subjects } of splitSubjects(bindingName(role, clusterRole), members))
      grants.push({ name, role, clusterRole, subjects })
  }
  return grants
}

export function roleBinding(namespace: string, { name, role, clusterRole, subjects }: Grant): RoleBinding {
  const binding: RoleBinding = build(RoleBinding, {
    metadata: { name, namespace, labels: { [ROLE_LABEL]: role } },
    roleRef: clusterRoleRef(clusterRole),
  })
  if (subjects.length > 0) binding.subjects = subjects
  return binding
}
