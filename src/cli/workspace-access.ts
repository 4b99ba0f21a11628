import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { delimiter } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { AGENT_CONTAINER, accessOf, resolveCommand, sshCommand, type Workspace } from '../../hooks/workspace/index.ts'
import { logs } from '../client/pod-logs.ts'
import { exec } from '../client/pod-streams.ts'
import { podOf } from '../client/workspaces/progress.ts'
import { runTree } from '../client/workspaces/run.ts'
import { hostOf, installEntry, publicKey, sshEntry, sshSettings } from '../client/workspaces/ssh.ts'
import { Pod } from '../sdk/kinds.ts'
import { say } from './workspace-output.ts'
import { chooseWorkspace, openSession, running, type Session, type WorkspaceOptions } from './workspace-session.ts'

interface SshOptions extends WorkspaceOptions {
  setup?: boolean
  printConfig?: boolean
  stdio?: boolean
}

/** It names everything in full, so that the entry outlasts a change of context, and works without our PATH. */
function proxyCommand({ connection, namespace, options }: Session, { metadata }: Workspace): string[] {
  return [
    ...[process.execPath, ...process.execArgv, process.argv[1] as string],
    ...['ssh', metadata.name, '--stdio', '--namespace', namespace],
    ...(connection.files.length > 0 ? ['--kubeconfig', connection.files.join(delimiter)] : []),
    ...['--context', connection.context],
    ...(options.as ? ['--as', options.as] : []),
    ...(options.asGroup ?? []).flatMap((group) => ['--as-group', group]),
  ]
}

async function runSsh(host: string, settings: string[], command: string[]): Promise<number> {
  const child = spawn('ssh', [...settings.flatMap((line) => ['-o', line]), '--', host, ...command], {
    stdio: 'inherit',
  })
  const [code] = await once(child, 'exit').catch(() => {
    throw new Error('ssh is not installed')
  })
  return code ?? 255
}

export async function ssh(name: string | undefined, command: string[], options: SshOptions): Promise<void> {
  const session = await openSession(options)
  const workspace = await running(session, name)
  const pod = podOf(workspace)
  const { container, user, agent } = accessOf(await session.client.get(Pod, pod))
  if (!agent) throw new Error(`${pod.name} has the editor "none", and so no SSH server; use kubectl exec`)
  const key = await publicKey()
  if (options.stdio) {
    const { stdin, stdout, stderr } = process
    process.exitCode = await exec(session.client, pod, { container, command: sshCommand(key), stdin, stdout, stderr })
    return
  }
  const host = hostOf(workspace.metadata)
  const settings = sshSettings(user, proxyCommand(session, workspace))
  if (options.printConfig) process.stdout.write(sshEntry(host, settings))
  else if (options.setup) {
    say(
      `Wrote ${await installEntry(host, sshEntry(host, settings))}. Give this host to ssh, VS Code or JetBrains Gateway:`,
    )
    console.log(host)
  } else process.exitCode = await runSsh(host, settings, command)
}

/** The agent's log tells of setup. While an init container holds the pod up, its log says more. */
function mostTelling(pod: Pod): string {
  const unfinished = pod.status?.initContainerStatuses?.find(({ state }) => state?.terminated?.exitCode !== 0)
  const { agent, container } = accessOf(pod)
  return unfinished?.name ?? (agent ? AGENT_CONTAINER : container)
}

interface LogsOptions extends WorkspaceOptions {
  container?: string
  follow?: boolean
  previous?: boolean
  tail?: number
}

export async function showLogs(name: string | undefined, options: LogsOptions): Promise<void> {
  const session = await openSession(options)
  const workspace = await chooseWorkspace(session, name)
  const ref = podOf(workspace)
  const pod = await session.client.find(Pod, ref)
  if (!pod) throw new Error(`${ref.name} has no pod, and so no log; it is ${workspace.status?.phase ?? 'Pending'}`)
  const { container = mostTelling(pod), follow, previous, tail: tailLines } = options
  const names = [...(pod.spec?.initContainers ?? []), ...(pod.spec?.containers ?? [])].map((each) => each.name)
  if (!names.includes(container)) throw new Error(`there is no container "${container}"; there is ${names.join(', ')}`)
  await pipeline(await logs(session.client, ref, { container, follow, previous, tailLines }), process.stdout, {
    end: false,
  })
}

export async function run(name: string | undefined, commandId: string | undefined, options: WorkspaceOptions) {
  if (commandId === undefined) throw new Error('name the command to run: leasehold run [workspace] <command-id>')
  const session = await openSession(options)
  const chosen = await chooseWorkspace(session, name)
  // Before any start, so that a misspelt id costs nothing.
  const tree = resolveCommand(chosen, commandId)
  const pod = podOf(await running(session, chosen.metadata.name))
  const { stdin, stdout, stderr } = process
  // With a terminal, Ctrl-C reaches the command, which would otherwise run on in the pod.
  const terminal = stdin.isTTY && stdout.isTTY ? stdout : undefined
  for (const stream of [stdin, stdout, stderr]) stream.setMaxListeners(0)
  if (terminal) stdin.setRawMode(true)
  try {
    process.exitCode = await runTree(tree, ({ container, argv }) =>
      exec(session.client, pod, { container, command: argv, stdin, stdout, stderr, terminal }),
    )
  } finally {
    if (terminal) stdin.setRawMode(false)
    stdin.destroy()
  }
}
