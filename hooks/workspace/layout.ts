// What the hook and the agent agree on. The agent loads this file, so it imports nothing.

/** The folders of a claim. Every later release must find them here. */
export const CLAIM = { projects: 'projects', home: 'home', volumes: 'volumes', system: 'system' } as const

/** Where the agent mounts the whole claim. */
export const CLAIM_ROOT = '/claim'
/** Where containers find the claim's `system` folder: the toolbox, the editor and a little state. */
export const SYSTEM_ROOT = '/leasehold'
export const TOOLS = `${SYSTEM_ROOT}/tools/bin`
/** For the life of one pod: scripts, logs and the progress of setup. A full claim then cannot stop a start. */
export const RUN_ROOT = '/run/leasehold'
/** A shell script that gives a session its Git settings, trusted certificates and tools. */
export const SESSION_ENV = `${RUN_ROOT}/env`
export const PROFILE_ROOT = '/run/secrets/leasehold'

export const EDITOR_PORT = 13337
export const AGENT_PORT = 13338
export const DOOR_PORT = 13339
export const DOOR_CONTAINER = 'leasehold-door'
export const DOOR_CONFIG = 'LEASEHOLD_DOOR'
export const POD_UID = 'LEASEHOLD_POD_UID'
export const AGENT_CONTAINER = 'leasehold-agent'
export const AGENT_CONFIG = 'LEASEHOLD_AGENT'
/** The agent's variable that holds the time of this pod's scheduled stop. */
export const STOP_AT = 'LEASEHOLD_STOP_AT'
/** Starts each line of the agent's log that announces a step. */
export const STEP_PREFIX = '==> '

export const DEFAULT_USER = 'user'

export const PROFILE_SECRET = 'leasehold-profile'
export const PROFILE_KEYS = {
  name: 'name',
  email: 'email',
  credentials: 'git-credentials',
  sshKey: 'ssh-key',
  knownHosts: 'known-hosts',
  dotfiles: 'dotfiles',
} as const

export interface Project {
  /** Below the projects root. */
  path: string
  /** By name. The first is the one to clone. */
  remotes?: [name: string, url: string][]
  zip?: string
  revision?: string
  sparse?: string[]
  /** Keep only this folder of the source, without its history. */
  subDir?: string
}

interface CommandBase {
  id: string
  label?: string
  group?: { kind: string; isDefault?: boolean }
  /** As part of postStart, it runs until it has succeeded once on this claim. */
  once?: boolean
}

export interface ExecCommand extends CommandBase {
  container: string
  script: string
}

export interface CompositeCommand extends CommandBase {
  steps: string[]
  parallel?: boolean
}

export type Command = ExecCommand | CompositeCommand

export interface EditorConfig {
  command: string
  urlPath: string
  healthPath: string
  dataDirectory?: string
  installExtension?: string
  extensions?: string[]
  settings?: Record<string, unknown>
}

export const DEFAULT_IDLE = { seconds: 1800, busyMillicores: 50, inputBytesPerMinute: 4096 }
export type IdleRules = typeof DEFAULT_IDLE

/** It is stored in every pod, so whatever is empty is left out. */
export interface AgentConfig {
  main: string
  projects?: Project[]
  commands?: Command[]
  postStart?: string[]
  postStartWaitSeconds?: number
  editor?: EditorConfig
  sessionEnv?: Record<string, string>
  /** Folders of the claim to make before containers mount them, which would leave them owned by root. */
  folders?: string[]
  /** Places of the claim where a part of a project is mounted, which may be a file at one start and a folder at another. */
  loosePoints?: string[]
  /** The folder of the claim that is the user's home, when a devfile volume takes the usual one's place. */
  home?: string
  trust?: boolean
  /** What differs from `DEFAULT_IDLE`. */
  idle?: Partial<IdleRules>
  /** The most that a report may take, when that is less than `REPORT_BYTES`. */
  reportBytes?: number
}

/** What the gateway may reach in one pod. */
export interface DoorConfig {
  workspaceUid: string
  publicKeys: string[]
  editor?: { port: number; path: string }
  endpoints: { name: string; port: number; path: string }[]
}

/** It names the pod too, so a pass that was sent to an address since given to another pod opens nothing. */
export const audienceOf = (workspaceUid: string, podUid: string) => `${workspaceUid}/${podUid}`

export interface Problem {
  reason: string
  message: string
  output?: string
}

/** The agent's termination message. It sends one when setup has gone wrong or the workspace is idle, and then starts again. */
export interface AgentReport {
  problems: Problem[]
  /** False takes back an earlier true. */
  idle?: boolean
  /** It has been quiet for long, and will be idle at this time unless it is used. */
  idleAt?: string
  /** Nobody has come since this pod started. */
  unused?: true
}

export const REPORT_BYTES = 1200

export function shellQuote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`
}

/** Quotes text so that `$NAME`, `${NAME}` and `${NAME:-default}` expand, and nothing else does. */
export function shellExpand(text: string): string {
  const escaped = text.replace(/\$\{\w+(?::-[^"`\\${}']*)?\}|\$(?=[A-Za-z_])|(["`\\$])/g, (match, special) =>
    special ? `\\${special}` : match,
  )
  return `"${escaped}"`
}
