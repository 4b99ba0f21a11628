import { trashedAt, trashedSpec, WORKSPACE_LABEL, Workspace } from '../../hooks/workspace/index.ts'
import { gitOwnerOf } from '../client/git-owner.ts'
import { repositoriesOf } from '../client/source/devfile/adapt.ts'
import { deleteWorkspace, findClaim, untilGone } from '../client/workspaces/lifecycle.ts'
import { hostOf, removeEntry } from '../client/workspaces/ssh.ts'
import { findRestorable, isTrash, purgeClaim, restoreWorkspace, workspaceOfClaim } from '../client/workspaces/trash.ts'
import { CONTROLLER_UID, PersistentVolumeClaim } from '../sdk/index.ts'
import { confirm } from './confirm.ts'
import { formatAge, formatTable } from './table.ts'
import { dryRunNote, printAs, say } from './workspace-output.ts'
import { openSession, type Session, suggestion, type WorkspaceOptions } from './workspace-session.ts'

/** Takes a name as `-o name` prints it, too. */
const bare = (name: string) => name.replace(/^workspaces?[\w.]*\//, '')

async function listTrash({ client, namespace, options }: Session): Promise<void> {
  if (options.output) throw new Error('-o needs the name of a workspace to restore')
  const claims = await client.list(PersistentVolumeClaim, { namespace, labelSelector: WORKSPACE_LABEL })
  const living = new Set((await client.list(Workspace, { namespace })).map(({ metadata }) => metadata.name))
  const rows = claims.filter(isTrash).flatMap((claim) => {
    const name = workspaceOfClaim(claim)?.name ?? ''
    const size = String(claim.spec?.resources?.requests?.storage)
    const source = repositoriesOf(trashedSpec(claim)?.devfile ?? {})[0] ?? ''
    return living.has(name) ? [] : [[name, formatAge(trashedAt(claim)?.toISOString()), size, source]]
  })
  if (rows.length === 0) return say(`The trash of ${namespace} is empty.`)
  console.log(formatTable([['NAME', 'DELETED', 'STORAGE', 'SOURCE'], ...rows]))
}

export async function restore(name: string | undefined, options: WorkspaceOptions): Promise<void> {
  const session = await openSession(options)
  if (name === undefined) return listTrash(session)
  const { client, namespace, signal } = session
  const found = await findRestorable(client, { name: bare(name), namespace })
  const workspace = options.dryRun === 'client' ? found.workspace : await restoreWorkspace(client, found, signal)
  if (await printAs(options.output, workspace)) return
  console.log(`${workspace.metadata.name} restored${dryRunNote(options)}`)
  if (!options.dryRun) say(`${suggestion(session, 'open', workspace)} opens it.`)
}

async function findPurgeable({ client, namespace }: Session, name: string) {
  const ref = { name, namespace }
  const [workspace, claim] = await Promise.all([client.find(Workspace, ref), findClaim(client, { metadata: ref })])
  if (!workspace) {
    if (claim && isTrash(claim)) return { ref, claim }
    throw new Error(`there is no workspace "${name}" in ${namespace}, nor in its trash`)
  }
  const owner = gitOwnerOf(workspace)
  if (owner) throw new Error(`${owner} declares ${name}, and would bring it back. Delete it without --purge`)
  if (claim && claim.metadata.labels?.[CONTROLLER_UID] !== workspace.metadata.uid) {
    throw new Error(`the claim ${claim.metadata.name} does not belong to this ${name}. Delete it without --purge`)
  }
  return { ref, workspace, claim }
}

async function purgeOne({ client, options, signal }: Session, target: Awaited<ReturnType<typeof findPurgeable>>) {
  const { ref, workspace, claim } = target
  if (workspace) await deleteWorkspace(client, workspace)
  if (options.dryRun) return
  await removeEntry(hostOf(ref))
  if (workspace) await untilGone(client, workspace, signal)
  if (claim) await purgeClaim(client, claim, signal)
}

/** `delete --purge`. It always waits, because a claim is emptied only once its Workspace and pod have gone. */
export async function purge(names: string[], options: WorkspaceOptions & { yes?: boolean }): Promise<void> {
  if (options.wait === false) throw new Error('--purge has to wait for the workspace to go, so leave out --no-wait')
  const session = await openSession(options)
  const distinct = [...new Set(names.map(bare))]
  // All are looked up first, so that a misspelt name deletes none.
  const targets = await Promise.all(distinct.map((name) => findPurgeable(session, name)))
  if (!options.dryRun) {
    await confirm(`Delete ${distinct.join(', ')} in ${session.namespace}, with all files, for good?`, options)
  }
  for (const target of targets) {
    if (options.dryRun !== 'client') await purgeOne(session, target)
    if (!options.output) console.log(`${target.ref.name} deleted, with its files${dryRunNote(options)}`)
  }
  await printAs(
    options.output,
    targets.flatMap(({ workspace }) => workspace ?? []),
  )
}
