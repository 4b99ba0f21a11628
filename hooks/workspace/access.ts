import { type Pod, Stall } from 'leasehold/sdk'
import { Commands, shellArgv } from './devfile/commands.ts'
import { readDevfile } from './devfile/read.ts'
import { AGENT_CONFIG, AGENT_CONTAINER, type AgentConfig, EDITOR_PORT, TOOLS } from './layout.ts'
import { ANNOTATIONS } from './lifecycle.ts'
import { MAIN_CONTAINER } from './pod.ts'
import { configIn, variableIn } from './pod-config.ts'
import type { Workspace } from './schema.ts'

export interface Access {
  /** The main container. */
  container: string
  user: string
  /** The folder that people work in. */
  folder: string
  /** Without an agent there is no SSH server, and no agent's log. */
  agent: boolean
  /** It listens on the pod's loopback address, and asks for no password. */
  editor?: { port: number; path: string }
}

/** How to get into a pod. It is read from the pod, which may be older than its Workspace's spec. */
export function accessOf(pod: Pod): Access {
  const { annotations = {} } = pod.metadata
  const container = annotations[MAIN_CONTAINER] ?? ''
  const config = configIn<AgentConfig>(pod, AGENT_CONTAINER, AGENT_CONFIG)
  return {
    container,
    user: annotations[ANNOTATIONS.passwd]?.split(':')[0] ?? 'root',
    folder: variableIn(pod, container, 'PROJECT_SOURCE') ?? '/',
    agent: config !== undefined,
    ...(config?.editor && { editor: { port: EDITOR_PORT, path: config.editor.urlPath } }),
  }
}

/** To exec in the main container: an SSH server on standard input and output, which admits this one key. */
export function sshCommand(publicKey: string): string[] {
  return [`${TOOLS}/serve-ssh`, publicKey.trim()]
}

export type CommandTree =
  { id: string; container: string; argv: string[] } | { id: string; parallel: boolean; steps: CommandTree[] }

/** What to exec, and where, to run one of the devfile's commands. */
export function resolveCommand(workspace: Workspace, commandId: string): CommandTree {
  const { runnable } = new Commands(readDevfile(workspace.spec.devfile ?? {}, []))
  const resolve = (id: string): CommandTree => {
    const command = runnable.get(id)
    if (!command) {
      const known = [...runnable.keys()].join(', ') || 'none'
      throw new Stall(
        'CommandNotFound',
        `the devfile has no command "${id}" that runs in the workspace; it has ${known}`,
      )
    }
    if ('steps' in command) return { id, parallel: command.parallel ?? false, steps: command.steps.map(resolve) }
    return { id, container: command.container, argv: shellArgv(command.script) }
  }
  return resolve(commandId)
}
