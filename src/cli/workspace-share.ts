import type { Guest, Workspace } from '../../hooks/workspace/index.ts'
import { gitOwnerOf } from '../client/git-owner.ts'
import { changeSharing, guestsAfter, isSharedWith } from '../client/workspaces/sharing.ts'
import { formatTable } from './table.ts'
import { dryRunNote, printAs, say } from './workspace-output.ts'
import { chooseWorkspace, openSession, type Session, type WorkspaceOptions } from './workspace-session.ts'

interface ShareOptions extends WorkspaceOptions {
  group?: string[]
  remove?: boolean
}

async function edit(session: Session, workspace: Workspace, named: Guest[], options: ShareOptions): Promise<Workspace> {
  const { name } = workspace.metadata
  const tool = gitOwnerOf(workspace)
  if (tool) throw new Error(`${tool} declares ${name}: edit spec.sharedWith there`)
  // A misspelt name must not pass for a removal.
  const absent = options.remove && named.find((guest) => !isSharedWith(workspace, guest))
  if (absent) throw new Error(`${name} is not shared with the ${absent.kind.toLowerCase()} ${absent.name}`)
  const change = options.remove ? { remove: named } : { add: named }
  const changed =
    options.dryRun === 'client'
      ? { ...workspace, spec: { ...workspace.spec, sharedWith: guestsAfter(workspace, change) } }
      : await changeSharing(session.client, workspace, change)
  say(`${name} was changed${dryRunNote(options)}.`)
  if (!options.remove) say(`They also need a developer's rights in ${session.namespace}, and can use its Git profile.`)
  return changed
}

export async function share(name: string | undefined, users: string[], options: ShareOptions): Promise<void> {
  const named: Guest[] = [
    ...users.map((user) => ({ kind: 'User' as const, name: user })),
    ...(options.group ?? []).map((group) => ({ kind: 'Group' as const, name: group })),
  ]
  if (options.remove && named.length === 0) throw new Error('--remove: name the users, or a --group')
  const session = await openSession(options)
  const before = await chooseWorkspace(session, name)
  const workspace = named.length > 0 ? await edit(session, before, named, options) : before
  if (await printAs(options.output, workspace)) return
  const { owner, sharedWith = [] } = workspace.spec
  const rows = [...(owner ? [['Owner', owner]] : []), ...sharedWith.map((guest) => [guest.kind, guest.name])]
  if (rows.length === 0) return say(`${workspace.metadata.name} has no owner and is shared with nobody.`)
  console.log(formatTable([['OPENS FOR', 'NAME'], ...rows]))
}
