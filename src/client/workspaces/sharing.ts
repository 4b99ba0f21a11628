import { type Guest, Workspace } from '../../../hooks/workspace/index.ts'
import type { Client } from '../client.ts'
import { ignoring } from '../errors.ts'

const isAmong = (guests: Guest[], { kind, name }: Guest) =>
  guests.some((guest) => guest.kind === kind && guest.name === name)

export function isSharedWith({ spec }: Workspace, guest: Guest): boolean {
  return isAmong(spec.sharedWith ?? [], guest)
}

export interface SharingChange {
  add?: Guest[]
  remove?: Guest[]
}

export function guestsAfter({ spec }: Workspace, { add = [], remove = [] }: SharingChange): Guest[] {
  return [...(spec.sharedWith ?? []), ...add].filter(
    (guest, index, all) => !isAmong(remove, guest) && !isAmong(all.slice(0, index), guest),
  )
}

/** Edits `sharedWith` on the latest version, so that nobody's removal meanwhile is undone. */
export async function changeSharing(client: Client, workspace: Workspace, change: SharingChange): Promise<Workspace> {
  const { uid } = workspace.metadata
  for (let latest = workspace; latest.metadata.uid === uid; latest = await client.get(Workspace, latest.metadata)) {
    const guests = guestsAfter(latest, change)
    const metadata = { resourceVersion: latest.metadata.resourceVersion }
    const patch = { metadata, spec: { sharedWith: guests.length > 0 ? guests : null } }
    const changed = await client.patch(Workspace, latest.metadata, patch).catch(ignoring(409))
    if (changed) return changed
  }
  throw new Error(`${workspace.metadata.name} was replaced meanwhile; run the command again`)
}
