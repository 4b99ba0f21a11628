import { trashPatch, Workspace } from '../../hooks/workspace/index.ts'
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
