import { basename } from 'node:path'
import { hasAnswered, Workspace } from '../../hooks/workspace/index.ts'
import { workspaceName } from '../client/source/names.ts'
import { getWorkspace, withdraw } from '../client/workspaces/lifecycle.ts'
import { ownNamespace } from '../client/workspaces/namespace.ts'
import { askToRun, WorkspaceTrouble, waitUntil } from '../client/workspaces/progress.ts'
import { listSome } from '../sdk/objects.ts'
import { type Cluster, type ClusterOptions, connect } from './cluster-options.ts'
import { printable } from './table.ts'
import { formatProblem, say, warn } from './workspace-output.ts'

export interface WorkspaceOptions extends ClusterOptions {
  /** Milliseconds. */
  timeout?: number
  wait?: boolean
  size?: string
}

export interface Session extends Cluster {
  namespace: string
  options: WorkspaceOptions
  /** Aborts when the command has waited long enough. */
  signal?: AbortSignal
}

/** Many tools write `default` into a context unasked, and no tenant has that namespace. */
export async function openSession(options: WorkspaceOptions): Promise<Session> {
  const cluster = await connect(options)
  const ofContext = cluster.connection.namespace === 'default' ? undefined : cluster.connection.namespace
  const namespace = options.namespace || ofContext || (await ownNamespace(cluster.client))
  return { ...cluster, namespace, options, signal: options.timeout ? AbortSignal.timeout(options.timeout) : undefined }
}

/** Takes a name as `-o name` prints it, too. */
export async function chooseWorkspace({ client, namespace }: Session, given: string | undefined): Promise<Workspace> {
  if (given !== undefined) return getWorkspace(client, { name: given.replace(/^workspaces?[\w.]*\//, ''), namespace })
  const all = await client.list(Workspace, { namespace })
  const here = workspaceName(basename(process.cwd()))
  const chosen = all.length === 1 ? all[0] : all.find(({ metadata }) => metadata.name === here)
  if (chosen) return chosen
  if (all.length === 0) throw new Error(`there is no workspace in ${namespace}; make one with \`leasehold up\``)
  const names = all.map(({ metadata }) => metadata.name)
  throw new Error(`name one of the workspaces in ${namespace}: ${listSome(names, 8)}`)
}

/** A command to suggest, which reaches the same workspace as this one did. */
export function suggestion({ options }: Session, verb: string, { metadata }: Workspace): string {
  const flags = (['namespace', 'context', 'kubeconfig'] as const).flatMap((flag) =>
    options[flag] ? [flag === 'namespace' ? '-n' : `--${flag}`, options[flag]] : [],
  )
  return `\`${['leasehold', verb, metadata.name, ...flags].join(' ')}\``
}

function reportOn(session: Session, workspace: Workspace): void {
  const { warnings = [], problems = [], restartPending } = workspace.status ?? {}
  for (const warning of warnings) warn(warning)
  for (const problem of problems) warn(formatProblem(problem))
  if (problems.length > 0)
    say(`The workspace is usable all the same; ${suggestion(session, 'logs', workspace)} has more.`)
  if (
    problems.some(({ output }) => /authentication|could not read username|permission denied \(/i.test(output ?? ''))
  ) {
    say(`Store your Git credentials with \`leasehold profile set\`, then ${suggestion(session, 'restart', workspace)}.`)
  }
  if (restartPending) say(`A change waits for ${suggestion(session, 'restart', workspace)}.`)
}

/** Waits, showing each step as it happens, and then whatever is amiss. */
export async function follow(session: Session, workspace: Workspace, goal: 'Running' | 'Stopped'): Promise<Workspace> {
  const began = Date.now()
  const onStep = (text: string) => say(`${`${((Date.now() - began) / 1000).toFixed(1)}s`.padStart(7)}  ${text}`)
  try {
    const reached = await waitUntil(session.client, workspace, goal, { signal: session.signal, onStep })
    if (goal === 'Running') reportOn(session, reached)
    return reached
  } catch (error) {
    if (!(error instanceof WorkspaceTrouble)) throw error
    const { reason, message, problems } = error
    const details = problems.map((problem) => formatProblem(problem).replace(message, '').replace(/^\n/, ''))
    const lines = [`${workspace.metadata.name}: ${reason}: ${message}`, ...details]
    throw new WorkspaceTrouble(reason, printable(lines.join('\n')))
  }
}

/** A size that the class lacks would stall every later start too, so asking for one is undone. */
export async function followRequest(
  session: Session,
  before: Workspace,
  asked: Workspace,
  goal: 'Running' | 'Stopped',
) {
  try {
    return await follow(session, asked, goal)
  } catch (error) {
    const badSize = session.options.size && error instanceof WorkspaceTrouble && error.reason === 'SizeNotFound'
    if (badSize) await withdraw(session.client, before)
    throw error
  }
}

/** A workspace that can be worked in. One whose changed spec has stalled still can, in the pod that it has. */
export async function running(session: Session, name: string | undefined): Promise<Workspace> {
  const workspace = await chooseWorkspace(session, name)
  if (workspace.status?.phase === 'Running' && hasAnswered(workspace)) return workspace
  say(`Starting ${workspace.metadata.name}`)
  return follow(session, await askToRun(session.client, workspace), 'Running')
}
