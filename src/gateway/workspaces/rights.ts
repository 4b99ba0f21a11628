import { FROZEN_LABEL } from '../../../hooks/tenant/index.ts'
import { type Door, doorOf, opensFor, Workspace } from '../../../hooks/workspace/index.ts'
import type { Client, Ref } from '../../client/client.ts'
import { ignoring } from '../../client/errors.ts'
import { canI } from '../../client/identity.ts'
import { podOf } from '../../client/workspaces/progress.ts'
import { Namespace, Pod } from '../../sdk/index.ts'
import { Refusal } from '../../server/refusal.ts'
import type { Visitor } from '../sessions.ts'

/** The same for one that is not there, so that a stranger learns nothing. */
export const notYours = () => new Refusal(403, 'There is no such workspace, or you have no access to it.')

/** A workspace as its visitor reads it. Throws unless they own it or it is shared with them. */
export async function workspaceFor({ client, identity }: Visitor, ref: Ref): Promise<Workspace> {
  const workspace = await client.find(Workspace, ref).catch(ignoring(403))
  if (!workspace) throw notYours()
  if (opensFor(workspace, identity)) return workspace
  const { owner } = workspace.spec
  throw new Refusal(403, `${ref.name} belongs to ${owner ?? 'nobody'}, and is not shared with you.`)
}

/** Also asks for what `leasehold open` would need: a port-forward, which admission refuses in a frozen tenant. */
export async function workspaceToOpen(visitor: Visitor, ref: Ref, account: Client): Promise<Workspace> {
  const workspace = await workspaceFor(visitor, ref)
  const [allowed, namespace] = await Promise.all([
    canI(visitor.client, { verb: 'create', resource: 'pods', subresource: 'portforward', ...podOf(workspace) }),
    account.get(Namespace, { name: ref.namespace as string }),
  ])
  if (!allowed) throw new Refusal(403, `Your role in ${ref.namespace} does not let you open workspaces.`)
  if (FROZEN_LABEL in (namespace.metadata.labels ?? {})) {
    throw new Refusal(403, `${ref.namespace} is frozen, so its workspaces do not open.`)
  }
  return workspace
}

/** The address is the one that the kubelet reports for the Workspace's own pod. No tenant can write that. */
export async function findDoor(client: Client, workspace: Workspace): Promise<Door | undefined> {
  const pod = await client.find(Pod, podOf(workspace))
  return pod && doorOf(workspace, pod)
}

/** The editor, or the endpoint with this port. */
export function behind(door: Door, port: number | undefined): { port: number; path: string } {
  const found = port === undefined ? door.editor : door.endpoints.find((endpoint) => endpoint.port === port)
  if (found) return found
  throw new Refusal(
    404,
    `This workspace has no ${port ? `public endpoint on port ${port}` : 'editor for the browser'}.`,
  )
}
