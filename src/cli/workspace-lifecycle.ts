import { type Action, pruningNote, requestPatch, Workspace } from '../../hooks/workspace/index.ts'
import { gitOwnerOf } from '../client/git-owner.ts'
import { repositoriesOf } from '../client/source/devfile/adapt.ts'
import { deleteWorkspace, request, untilGone } from '../client/workspaces/lifecycle.ts'
import { refusalsOf } from '../client/workspaces/progress.ts'
import { hostOf, removeEntry } from '../client/workspaces/ssh.ts'
import { findCondition } from '../sdk/conditions.ts'
import { isTerminating } from '../sdk/objects.ts'
import { connect } from './cluster-options.ts'
import { formatAge, formatTable } from './table.ts'
import { comingUp, dryRunNote, printAs, say, warn } from './workspace-output.ts'
import { chooseWorkspace, followRequest, openSession, type WorkspaceOptions } from './workspace-session.ts'

const LONGEST_NOTE = 80

function noteOf(workspace: Workspace, refusal: string | undefined, wide: boolean): string {
  const { status } = workspace
  // The cause comes last in a refusal, so it is never cut short.
  if (refusal) return refusal
  const notes = [
    pruningNote(workspace),
    findCondition(status, 'Ready')?.message,
    status?.restartPending && 'restart pending',
    ...comingUp(workspace, new Date()),
  ]
  const note = notes.filter(Boolean).join('; ')
  return wide || note.length <= LONGEST_NOTE ? note : `${note.slice(0, LONGEST_NOTE - 3)}...`
}

export async function list(options: WorkspaceOptions & { allNamespaces?: boolean; selector?: string }): Promise<void> {
  const { allNamespaces, output } = options
  const { client, namespace } = allNamespaces
    ? { ...(await connect(options)), namespace: '' }
    : await openSession(options)
  const workspaces = await client.list(Workspace, { namespace, labelSelector: options.selector })
  if (await printAs(output, workspaces)) return
  if (workspaces.length === 0) return say(`No workspaces in ${namespace || 'any namespace'}.`)
  const wide = output === 'wide'
  const refusals = await refusalsOf(client, workspaces)
  const columns: [heading: string, shown: boolean | undefined, cell: (workspace: Workspace) => string | undefined][] = [
    ['NAMESPACE', allNamespaces, ({ metadata }) => metadata.namespace],
    ['NAME', true, ({ metadata }) => metadata.name],
    ['PHASE', true, (workspace) => (isTerminating(workspace) ? 'Deleting' : (workspace.status?.phase ?? 'Pending'))],
    ['SINCE', true, ({ status }) => formatAge(status?.since)],
    ['SIZE', true, ({ status }) => status?.size],
    ['AGE', true, ({ metadata }) => formatAge(metadata.creationTimestamp)],
    ['OWNER', wide, ({ spec }) => spec.owner],
    ['CLASS', wide, ({ spec }) => spec.class],
    ['LAST STOP', wide, ({ status }) => status?.lastStop?.reason],
    ['SOURCE', wide, ({ spec }) => repositoriesOf(spec.devfile)[0]],
    ['NOTE', true, (workspace) => noteOf(workspace, refusals.get(workspace), wide)],
  ]
  const shown = columns.filter(([, isShown]) => isShown)
  const rows = workspaces.map((workspace) => shown.map(([, , cell]) => cell(workspace) ?? ''))
  console.log(formatTable([shown.map(([heading]) => heading), ...rows]))
}

export async function change(action: Action, name: string | undefined, options: WorkspaceOptions): Promise<void> {
  const session = await openSession(options)
  const before = await chooseWorkspace(session, name)
  const { annotations } = requestPatch(before, action, new Date(), options.size).metadata
  const asked =
    options.dryRun === 'client'
      ? { ...before, metadata: { ...before.metadata, annotations: { ...before.metadata.annotations, ...annotations } } }
      : await request(session.client, before, action, options.size)
  const waits = options.wait && !options.dryRun
  const goal = action === 'stop' ? 'Stopped' : 'Running'
  const workspace = waits ? await followRequest(session, before, asked, goal) : asked
  if (await printAs(options.output, workspace)) return
  const outcome = waits ? `is ${goal.toLowerCase()}` : `was asked to ${action}`
  console.log(`${workspace.metadata.name} ${outcome}${dryRunNote(options)}`)
}

export async function remove(names: string[], options: WorkspaceOptions): Promise<void> {
  const session = await openSession(options)
  // All are looked up first, so that a misspelt name deletes none.
  const workspaces = await Promise.all([...new Set(names)].map((name) => chooseWorkspace(session, name)))
  for (const workspace of workspaces) {
    const owner = gitOwnerOf(workspace)
    if (owner) warn(`${owner} declares ${workspace.metadata.name}, and will bring it back`)
    const claim = options.dryRun === 'client' ? undefined : await deleteWorkspace(session.client, workspace)
    if (!options.output) console.log(`${workspace.metadata.name} deleted${dryRunNote(options)}`)
    if (options.dryRun) continue
    await removeEntry(hostOf(workspace.metadata))
    if (claim)
      say(
        `Its files are in the trash, as the claim ${claim.metadata.name}; \`leasehold restore ${workspace.metadata.name}\` brings it back.`,
      )
  }
  if (options.wait && !options.dryRun)
    for (const each of workspaces) await untilGone(session.client, each, session.signal)
  await printAs(options.output, workspaces)
}
