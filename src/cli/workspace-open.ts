import { accessOf, hasAnswered, intentOf, Workspace } from '../../hooks/workspace/index.ts'
import { portForward } from '../client/pod-streams.ts'
import { watchOne } from '../client/watch.ts'
import { serveEditor } from '../client/workspaces/editor-proxy.ts'
import { podOf } from '../client/workspaces/progress.ts'
import { findCondition } from '../sdk/conditions.ts'
import { Pod } from '../sdk/kinds.ts'
import { formatProblem, say, warn } from './workspace-output.ts'
import { openSession, running, type Session, suggestion, type WorkspaceOptions } from './workspace-session.ts'

export interface OpenOptions extends WorkspaceOptions {
  browser?: boolean
  port?: number
}

/** Tells of each new phase, and of problems that come late, such as a long postStart that fails. */
function changeTeller(first: Workspace): (seen: Workspace) => void {
  const problemsOf = ({ status }: Workspace) => status?.problems?.map(formatProblem) ?? []
  let last = first
  return (seen) => {
    const phase = seen.status?.phase
    const cause = phase !== 'Running' && findCondition(seen.status, 'Ready')?.message
    if (phase && phase !== last.status?.phase) say(`${seen.metadata.name}: ${phase}${cause ? `: ${cause}` : ''}`)
    for (const problem of problemsOf(seen)) if (!problemsOf(last).includes(problem)) warn(problem)
    last = seen
  }
}

/** Returns once the workspace is stopped or deleted. A restart keeps the link, so the browser finds its way back. */
async function whileItRuns({ client }: Session, workspace: Workspace, signal: AbortSignal): Promise<void> {
  const { metadata } = workspace
  const tellChanges = changeTeller(workspace)
  for await (const seen of watchOne(client, Workspace, metadata, signal)) {
    if (!seen || seen.metadata.uid !== metadata.uid) return say(`${metadata.name} was deleted.`)
    const { status } = seen
    const stopped = status?.phase === 'Stopped' || (status?.phase === 'Stopping' && !intentOf(seen, undefined).run)
    const why = status?.phase === 'Stopped' && findCondition(status, 'Ready')?.message
    if (stopped && hasAnswered(seen)) return say(`${metadata.name} was stopped${why ? `: ${why}` : ''}.`)
    tellChanges(seen)
  }
}

/** Serves the editor until the user interrupts, or the workspace stops. */
export async function openEditor(
  session: Session,
  workspace: Workspace,
  options: OpenOptions,
  { optional = false } = {},
) {
  const pod = podOf(workspace)
  const { editor, agent } = accessOf(await session.client.get(Pod, pod))
  if (!editor) {
    const advice = agent ? `; log in with ${suggestion(session, 'ssh', workspace)}` : ''
    const message = `${pod.name} is running, and has no editor for the browser${advice}`
    if (optional) return console.log(message)
    throw new Error(message)
  }
  const connect = () => portForward(session.client, pod, editor.port)
  const proxy = await serveEditor({ connect, path: editor.path, port: options.port })
  const interrupted = new AbortController()
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => interrupted.abort())
  try {
    say('The editor is at this link while this command runs. Ctrl-C ends it, and leaves the workspace running.')
    console.log(proxy.link)
    if (options.browser) {
      const { openBrowser } = await import('../client/workspaces/browser.ts')
      await openBrowser(proxy.link).catch(() => say('No browser could be started; open the link yourself.'))
    }
    await whileItRuns(session, workspace, interrupted.signal)
  } finally {
    proxy.close()
  }
}

export async function open(name: string | undefined, options: OpenOptions): Promise<void> {
  const session = await openSession(options)
  await openEditor(session, await running(session, name), options)
}
