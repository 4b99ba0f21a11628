import type { Subject } from 'kubernetes-types/rbac/v1.js'
import { personalTenantName, TENANT_LABEL, Tenant } from '../../../hooks/tenant/index.ts'
import { hasAnswered, intentOf, requestPatch, Workspace } from '../../../hooks/workspace/index.ts'
import { type Binding, ClusterRoleBinding, describe, isKind, Namespace, RoleBinding } from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { ignoring } from '../errors.ts'
import { gitOwnerOf } from '../git-owner.ts'
import { changeSharing, isSharedWith } from '../workspaces/sharing.ts'
import { inParallel } from './collections.ts'
import { accountName, allBindings, type Removal, removalsFrom, removeMembers, tenantOf } from './revocation.ts'
import { waitForAll } from './wait.ts'

export interface Offboarding {
  user: string
  removals: Removal[]
  /** Theirs, and not stopped. */
  workspaces: Workspace[]
  /** Shared with them by name. */
  shared: Workspace[]
  /** Likewise, but Git would put their name back. */
  sharedInGit: Workspace[]
  /** Running in the teams that they leave, with no owner. */
  teamWorkspaces: Workspace[]
  /** Our bindings that name them, and must stop doing so. */
  revoked: Binding[]
  /** Bindings that name them and are not ours. */
  foreign: Binding[]
  /** Groups that are members of any Tenant. */
  groups: string[]
  /** Members whose names differ only in case, and so are other users to Kubernetes. */
  lookalikes: string[]
  personal: Tenant | undefined
}

function isUser(user: string, subject: Subject, namespace?: string): boolean {
  return subject.kind !== 'Group' && accountName(subject, namespace) === user
}

function names(user: string, { subjects = [], metadata }: Binding): boolean {
  return subjects.some((subject) => isUser(user, subject, metadata.namespace))
}

function isStopped(workspace: Workspace): boolean {
  return hasAnswered(workspace) && workspace.status?.phase === 'Stopped'
}

export async function planOffboarding(client: Client, user: string): Promise<Offboarding> {
  const [tenants, namespaces, bindings, workspaces] = await Promise.all([
    client.list(Tenant),
    client.list(Namespace, { labelSelector: TENANT_LABEL }),
    allBindings(client),
    client.list(Workspace),
  ])
  const removals = removalsFrom(tenants, (member) => isUser(user, member))
  const name = personalTenantName(user)
  const personal = tenants.find(({ metadata }) => metadata.name === name)
  const owners = personal?.spec.members.filter(({ role }) => role === 'owner') ?? []
  // An administrator may have handed it to somebody else.
  const theirs = owners.length === 0 || owners.some((owner) => isUser(user, owner))
  const tenantOfNamespace = new Map(namespaces.map((namespace) => [namespace.metadata.name, tenantOf(namespace)]))
  const homeOf = ({ metadata }: Workspace) => tenantOfNamespace.get(metadata.namespace ?? '')
  const isTheirs = (workspace: Workspace) => workspace.spec.owner === user || (theirs && homeOf(workspace) === name)
  const shared = workspaces.filter((workspace) => isSharedWith(workspace, { kind: 'User', name: user }))
  const left = new Set<string | undefined>(removals.map(({ tenant }) => tenant.metadata.name))
  const inGit = new Set<string | undefined>(
    removals.filter((r) => r.gitOwner).map(({ tenant }) => tenant.metadata.name),
  )
  const live = new Set<string | undefined>(tenants.map(({ metadata }) => metadata.name))
  const naming = bindings.filter((binding) => names(user, binding))
  const members = tenants.flatMap(({ spec }) => spec.members)
  const distinct = (some: Subject[]) => [...new Set(some.map((member) => member.name))].sort()
  const running = workspaces.filter((workspace) => !isStopped(workspace) || intentOf(workspace, undefined).run)
  return {
    user,
    removals,
    workspaces: running.filter(isTheirs),
    shared: shared.filter((workspace) => !gitOwnerOf(workspace)),
    sharedInGit: shared.filter(gitOwnerOf),
    teamWorkspaces: running.filter(
      (workspace) => !workspace.spec.owner && !isTheirs(workspace) && left.has(homeOf(workspace)),
    ),
    revoked: naming.filter((binding) => live.has(tenantOf(binding)) && !inGit.has(tenantOf(binding))),
    foreign: naming.filter((binding) => !live.has(tenantOf(binding))),
    groups: distinct(members.filter(({ kind }) => kind === 'Group')),
    lookalikes: distinct(
      members.filter((m) => m.kind === 'User' && m.name !== user && m.name.toLowerCase() === user.toLowerCase()),
    ),
    personal: theirs ? personal : undefined,
  }
}

async function untilRevoked(client: Client, { user, revoked }: Offboarding, signal: AbortSignal): Promise<string[]> {
  const late = await inParallel([RoleBinding, ClusterRoleBinding] as const, (kind) => {
    const bindings = revoked.filter((binding) => isKind<Binding>(kind, binding))
    const options = { signal, labelSelector: TENANT_LABEL }
    return waitForAll<Binding>(client, kind, bindings, (binding) => !names(user, binding), options)
  })
  return late.flat().map((binding) => {
    const remedy = `is Metacontroller running? After a restore, run: leasehold adopt ${tenantOf(binding)}`
    return `${describe(binding)} still names ${user}: ${remedy}`
  })
}

/** Access goes first, so that nothing is started again. One failure does not hold up the rest. Returns what went wrong. */
export async function offboard(client: Client, plan: Offboarding, timeoutMs: number): Promise<string[]> {
  const problems: string[] = []
  const refused = new Set<string | undefined>()
  await inParallel(
    plan.removals.filter(({ gitOwner }) => !gitOwner),
    (removal) =>
      removeMembers(client, removal).catch((error) => {
        refused.add(removal.tenant.metadata.name)
        problems.push(error.message)
      }),
  )
  await inParallel(plan.shared, (workspace) =>
    changeSharing(client, workspace, { remove: [{ kind: 'User', name: plan.user }] })
      .catch(ignoring(404))
      .catch((error) => void problems.push(`${describe(workspace)}: ${error.message}`)),
  )
  const { dryRun } = client.options
  const revoked = dryRun ? [] : plan.revoked.filter((binding) => !refused.has(tenantOf(binding)))
  problems.push(...(await untilRevoked(client, { ...plan, revoked }, AbortSignal.timeout(timeoutMs))))
  const stopping = await inParallel(plan.workspaces, (workspace) => {
    const { metadata } = requestPatch(workspace, 'stop', new Date())
    return client
      .patch(Workspace, workspace.metadata, { metadata: { ...metadata, uid: workspace.metadata.uid } })
      .catch(ignoring(404))
      .catch((error) => void problems.push(`${describe(workspace)}: ${error.message}`))
  })
  const asked = dryRun ? [] : stopping.filter((workspace) => workspace !== undefined)
  const late = await waitForAll(client, Workspace, asked, isStopped, { signal: AbortSignal.timeout(timeoutMs) })
  return [...problems, ...late.map((workspace) => `${describe(workspace)} was asked to stop, and has not stopped yet`)]
}
