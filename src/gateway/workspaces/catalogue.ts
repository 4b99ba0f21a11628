import pMap from 'p-map'
import { listedNamespaces, personalTenantName, Tenant } from '../../../hooks/tenant/index.ts'
import { hasAnswered, intentOf, Workspace, WorkspaceClass } from '../../../hooks/workspace/index.ts'
import { canI, type Identity } from '../../client/identity.ts'
import { apiGroup, isTerminating } from '../../sdk/index.ts'
import { Directory } from '../directory.ts'
import { idIn, idOf } from '../hosts.ts'
import type { Visitor } from '../sessions.ts'
import type { Context } from '../site.ts'
import { repositoryIn } from './repository.ts'

export const AT_ONCE = 8
/** Anyone can name a group in `sharedWith`, and each namespace costs its people a request. */
const MOST_FOREIGN_NAMESPACES = 20

/** A Workspace without its devfile, and with what the list needs of that. */
export interface Summary extends Workspace {
  repository?: string
  /** What it is to do, while its status does not show that yet. */
  pending?: 'Starting' | 'Stopping' | 'Deleting'
}

export interface Entry {
  name: string
  namespace: string
  uid: string
  owner?: string
  /** As JSON, which takes a fraction of the memory. */
  summary: string
}

function pendingOf(workspace: Workspace): Summary['pending'] {
  if (isTerminating(workspace)) return 'Deleting'
  if (hasAnswered(workspace)) return undefined
  return intentOf(workspace, undefined).run ? 'Starting' : 'Stopping'
}

function entryOf(workspace: Workspace): Entry {
  const { name, namespace = '', uid = '' } = workspace.metadata
  const { devfile = {}, ...spec } = workspace.spec
  const repository = repositoryIn(devfile)
  const summary = {
    metadata: { name, namespace, uid },
    spec,
    status: workspace.status,
    repository,
    pending: pendingOf(workspace),
  }
  return { name, namespace, uid, owner: spec.owner, summary: JSON.stringify(summary) }
}

const keyOf = ({ kind, name }: { kind: string; name: string }) => `${kind} ${name}`

function keysOf({ username, groups = [] }: Identity): string[] {
  return [keyOf({ kind: 'User', name: username }), ...groups.map((name) => keyOf({ kind: 'Group', name }))]
}

function workspaceKeys({ metadata, spec: { owner, sharedWith = [] } }: Workspace): string[] {
  return [idOf(metadata), ...(owner ? keysOf({ username: owner }) : []), ...sharedWith.map(keyOf)]
}

/** Those of some namespaces in which the cluster lets a visitor do something to workspaces. */
export async function allowing({ client }: Visitor, verb: string, namespaces: string[]): Promise<string[]> {
  const ask = (namespace: string) =>
    canI(client, { verb, namespace, group: apiGroup(Workspace), resource: Workspace.plural })
  const answers = await pMap(namespaces, ask, { concurrency: AT_ONCE })
  return namespaces.filter((_, index) => answers[index])
}

/** Where things are. RBAC cannot say which namespaces someone has, so this finds candidates and RBAC judges those. */
export class Catalogue {
  readonly #workspaces: Directory<Workspace, Entry>
  readonly #tenants: Directory<Tenant, string[]>
  readonly #classes: Directory<WorkspaceClass, WorkspaceClass>

  constructor({ account, log }: Context) {
    const namespacesOf = (tenant: Tenant) => listedNamespaces(tenant).map(({ name }) => name)
    this.#workspaces = new Directory(account, Workspace, entryOf, workspaceKeys, log)
    this.#tenants = new Directory(account, Tenant, namespacesOf, ({ spec }) => spec.members?.map(keyOf) ?? [], log)
    this.#classes = new Directory(
      account,
      WorkspaceClass,
      (each) => each,
      ({ metadata }) => [metadata.name, '*'],
      log,
    )
  }

  get ready(): boolean {
    return this.#workspaces.ready && this.#tenants.ready && this.#classes.ready
  }

  close(): void {
    for (const directory of [this.#workspaces, this.#tenants, this.#classes]) directory.close()
  }

  atLabel(label: string): Entry | undefined {
    return this.#workspaces.find(idIn(label))[0]
  }

  /** The classes of these names. `*` is all of them. */
  classes(...names: string[]): WorkspaceClass[] {
    return this.#classes.find(...names)
  }

  /** The namespaces of someone's tenants, their own first. */
  namespacesOf(identity: Identity): string[] {
    const own = personalTenantName(identity.username)
    const names = [...new Set(this.#tenants.find(...keysOf(identity)).flat())].sort()
    return names.includes(own) ? [own, ...names.filter((name) => name !== own)] : names
  }

  /** What a visitor owns or has been given, of what they could list with kubectl. */
  async workspacesOf(visitor: Visitor): Promise<Entry[]> {
    const { identity } = visitor
    const entries = this.#workspaces.find(...keysOf(identity))
    const owned = entries.filter(({ owner }) => owner === identity.username)
    const near = new Set([...this.namespacesOf(identity), ...owned.map(({ namespace }) => namespace)])
    const all = [...new Set(entries.map(({ namespace }) => namespace))].sort()
    const foreign = all.filter((name) => !near.has(name)).slice(0, MOST_FOREIGN_NAMESPACES)
    const listable = new Set(await allowing(visitor, 'list', [...all.filter((name) => near.has(name)), ...foreign]))
    return entries.filter(({ namespace }) => listable.has(namespace))
  }
}
