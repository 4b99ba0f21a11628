import type { Subject } from 'kubernetes-types/rbac/v1.js'
import { TENANT_LABEL, Tenant } from '../../../hooks/tenant/index.ts'
import {
  type Binding,
  describe,
  isKind,
  type Kind,
  Namespace,
  PersistentVolumeClaim,
  RoleBinding,
} from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { ignoring } from '../errors.ts'
import { deleteLeftService } from '../virtual-clusters/leftovers.ts'
import { inParallel } from './collections.ts'
import { findLeftovers, type Leftover, type LeftoverScope } from './retained.ts'
import { accountName, allBindings, type Removal, removalsFrom, removeMembers, tenantOf } from './revocation.ts'

/** What still names the ServiceAccounts of namespaces that are going. Whoever next gets such a name would gain it. */
export interface Grants {
  /** Members' own bindings in the tenant's other namespaces, with the subjects that stay. */
  narrowed: { binding: Binding; subjects: Subject[]; namespaces: string[] }[]
  removals: Removal[]
  /** Bindings outside the tenant, which are not ours to edit. */
  foreign: Binding[]
}

/** The namespace whose ServiceAccounts a subject names, as a ServiceAccount, a User or their Group. */
function homeOf(subject: Subject, bindingNamespace?: string): string {
  const pattern = subject.kind === 'Group' ? /^system:serviceaccounts:([^:]+)$/ : /^system:serviceaccount:([^:]+):/
  return pattern.exec(accountName(subject, bindingNamespace))?.[1] ?? ''
}

export async function grantsTo(client: Client, leftovers: readonly Leftover[]): Promise<Grants> {
  const going = new Map(leftovers.filter(({ object }) => isKind(Namespace, object)).map((l) => [l.name, l.tenant]))
  if (going.size === 0) return { narrowed: [], removals: [], foreign: [] }
  const [bindings, namespaces, tenants] = await Promise.all([
    allBindings(client),
    client.list(Namespace, { labelSelector: TENANT_LABEL }),
    client.list(Tenant),
  ])
  const tenantOfNamespace = new Map(namespaces.map((namespace) => [namespace.metadata.name, tenantOf(namespace)]))
  const grants: Grants = { narrowed: [], removals: removalsFrom(tenants, (m) => going.has(homeOf(m))), foreign: [] }
  for (const binding of bindings) {
    const { namespace = '' } = binding.metadata
    if (tenantOf(binding) || going.has(namespace)) continue
    const all = binding.subjects ?? []
    const named = all.map((subject) => homeOf(subject, namespace)).filter((home) => going.has(home))
    const ofTenant = named.filter((home) => going.get(home) === tenantOfNamespace.get(namespace))
    const subjects = all.filter((subject) => !ofTenant.includes(homeOf(subject, namespace)))
    if (ofTenant.length > 0) grants.narrowed.push({ binding, subjects, namespaces: ofTenant })
    if (ofTenant.length < named.length) grants.foreign.push(binding)
  }
  return grants
}

/** Returns, for each namespace whose accounts keep a grant, why. */
async function revoke(client: Client, { narrowed, removals }: Grants): Promise<Map<string, string>> {
  const kept = new Map<string, string>()
  const keep = (namespaces: string[], cause: string) => {
    for (const namespace of namespaces) kept.set(namespace, cause)
  }
  await inParallel(narrowed, ({ binding, subjects, namespaces }) => {
    const { uid, resourceVersion } = binding.metadata
    return client
      .patch(RoleBinding, binding.metadata, { metadata: { uid, resourceVersion }, subjects })
      .catch(ignoring(404))
      .catch((error) => keep(namespaces, `${describe(binding)} still names its ServiceAccounts: ${error.message}`))
  })
  await inParallel(removals, async (removal) => {
    const homes = removal.members.map(([, member]) => homeOf(member))
    if (!removal.gitOwner) await removeMembers(client, removal).catch((error) => keep(homes, error.message))
    else
      keep(homes, `${describe(removal.tenant)} has its ServiceAccounts as members; remove them in ${removal.gitOwner}`)
  })
  return kept
}

export interface Purged {
  leftover: Leftover
  /** Why it was not deleted. */
  refusal: string | undefined
}

/** Deletes what was previewed. It looks again first, since a parent or a pod may have come while a person was reading. */
export async function purge(client: Client, previewed: readonly Leftover[], scope: LeftoverScope): Promise<Purged[]> {
  const current = new Map((await findLeftovers(client, scope)).map((each) => [each.object.metadata.uid, each]))
  const now = ({ object }: Leftover) => current.get(object.metadata.uid)
  const objection = (leftover: Leftover) => (now(leftover) ? now(leftover)?.inUse : 'it is no longer left behind')
  // Grants go first, so that a failure never leaves one to a name that is free.
  const kept = await revoke(
    client,
    await grantsTo(
      client,
      previewed.filter((leftover) => !objection(leftover)),
    ),
  )
  const remove = async (leftover: Leftover): Promise<Purged> => {
    const refusal = objection(leftover) ?? kept.get(leftover.name)
    if (refusal) return { leftover, refusal }
    const { object } = now(leftover) as Leftover
    const { uid, resourceVersion } = object.metadata
    const kind = isKind(Namespace, object) ? Namespace : PersistentVolumeClaim
    return client
      .delete(kind, leftover.object.metadata, { preconditions: { uid, resourceVersion } })
      .then(() => deleteLeftService(client, object))
      .then(
        () => ({ leftover, refusal: undefined }),
        (error) => ({ leftover, refusal: error.message }),
      )
  }
  // Claims before namespaces, whose deletion would change the versions of the claims in them.
  const ofKind = (kind: Kind) => previewed.filter(({ object }) => isKind(kind, object))
  return [
    ...(await inParallel(ofKind(PersistentVolumeClaim), remove)),
    ...(await inParallel(ofKind(Namespace), remove)),
  ]
}
