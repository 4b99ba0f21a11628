import { trashPatch, WORKSPACE_LABEL, Workspace } from '../../hooks/workspace/index.ts'
import type { Client } from '../client/client.ts'
import { isApiError } from '../client/errors.ts'
import { mountedBy, unmark } from '../client/workspaces/trash.ts'
import { PersistentVolumeClaim } from '../sdk/index.ts'

/**
 * Moves a workspace to the trash, or says why it stays. Throws a 409 if it or its claim has changed since it was
 * judged: a start request changes the one, and a scheduled start the other.
 */
export async function deleteUnused(client: Client, workspace: Workspace, claim: PersistentVolumeClaim, now: Date) {
  const mounted = await mountedBy(client, claim)
  if (mounted) return mounted
  const mark = { ...trashPatch(workspace, now).metadata, resourceVersion: claim.metadata.resourceVersion }
  await client.patch(PersistentVolumeClaim, claim.metadata, { metadata: mark })
  const { uid, resourceVersion } = workspace.metadata
  try {
    if (await client.delete(Workspace, workspace.metadata, { preconditions: { uid, resourceVersion } }))
      return undefined
  } catch (error) {
    // With no clear refusal it may have gone, and a restore needs the mark. If it has not, a later run unmarks it.
    if (isApiError(error) && error.code < 500) await unmark(client, claim)
    throw error
  }
  await unmark(client, claim)
  return 'somebody else deleted it'
}

/** Deletes a workspace that has no claim, and so no files. A claim that comes too late for this is left, unmarked. */
export async function deleteClaimless(client: Client, { metadata }: Workspace): Promise<string | undefined> {
  const { name, namespace, uid, resourceVersion } = metadata
  const claims = await client.list(PersistentVolumeClaim, { namespace, labelSelector: `${WORKSPACE_LABEL}=${name}` })
  if (claims.length > 0) return 'it has got its claim'
  const deleted = await client.delete(Workspace, metadata, { preconditions: { uid, resourceVersion } })
  return deleted ? undefined : 'somebody else deleted it'
}
