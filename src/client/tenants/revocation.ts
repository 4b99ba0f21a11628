import type { Subject } from 'kubernetes-types/rbac/v1.js'
import { type Member, TENANT_LABEL, type Tenant } from '../../../hooks/tenant/index.ts'
import { type Binding, ClusterRoleBinding, RoleBinding } from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { gitOwnerOf } from '../git-owner.ts'
import { editTenant } from './tenant-edit.ts'

/** The members to take out of one Tenant. */
export interface Removal {
  tenant: Tenant
  /** By their index in `spec.members`. */
  members: [number, Member][]
  /** It would put them back, so the edit is not ours to make. */
  gitOwner: string | undefined
}

export function removalsFrom(tenants: readonly Tenant[], goes: (member: Member) => boolean): Removal[] {
  return tenants.flatMap((tenant) => {
    const members = [...tenant.spec.members.entries()].filter(([, member]) => goes(member))
    return members.length > 0 ? [{ tenant, members, gitOwner: gitOwnerOf(tenant) }] : []
  })
}

export function remainingMembers({ tenant, members }: Removal): Member[] {
  const going = new Set(members.map(([index]) => index))
  return tenant.spec.members.filter((_, index) => !going.has(index))
}

export function removeMembers(client: Client, removal: Removal): Promise<Tenant> {
  return editTenant(client, removal.tenant, 'members', remainingMembers(removal))
}

/** The user name that a subject stands for, or a Group's name. */
export function accountName({ kind, name, namespace }: Subject, bindingNamespace?: string): string {
  return kind === 'ServiceAccount' ? `system:serviceaccount:${namespace || bindingNamespace}:${name}` : name
}

export async function allBindings(client: Client): Promise<Binding[]> {
  return (await Promise.all([client.list(RoleBinding), client.list(ClusterRoleBinding)])).flat()
}

/** The Tenant whose hook made this binding. */
export function tenantOf({ metadata }: Pick<Binding, 'metadata'>): string | undefined {
  return metadata.labels?.[TENANT_LABEL]
}
