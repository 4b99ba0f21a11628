import { hash } from 'node:crypto'
import {
  type AgentConfig,
  type Command,
  EDITOR_PORT,
  type EditorConfig,
  type ExecCommand,
  RUN_ROOT,
  SESSION_ENV,
  SYSTEM_ROOT,
  shellExpand,
  shellQuote,
  TOOLS,
} from '../../hooks/workspace/layout.ts'
import { skipIfUnfetched } from '../../hooks/workspace/unfetched.ts'
import { javaOptions } from './java.ts'
import { COMMANDS, GIT_CONFIG, JAVA_TRUST, STATE, TOOLBOX, TRUST } from './places.ts'

const BUNDLE_VARIABLES = [
  'SSL_CERT_FILE',
  'GIT_SSL_CAINFO',
  'CURL_CA_BUNDLE',
  'REQUESTS_CA_BUNDLE',
  'PIP_CERT',
  'CARGO_HTTP_CAINFO',
]

/** What the agent's own Git and every session have in common. */
export function sharedEnv({ trust }: AgentConfig): Record<string, string> {
  const bundles = BUNDLE_VARIABLES.map((name) => [name, `${TRUST}/bundle.crt`])
  return {
    GIT_CONFIG_SYSTEM: GIT_CONFIG,
    ...(trust && { ...Object.fromEntries(bundles), NODE_EXTRA_CA_CERTS: `${TRUST}/private.crt` }),
  }
}

/** Sourced by the editor, SSH sessions and commands, in whichever shell the image has. */
export function sessionScript(config: AgentConfig, env: NodeJS.ProcessEnv): string {
  const java = javaOptions(env, config.trust ? JAVA_TRUST : undefined)
  const fixed = {
    ...sharedEnv(config),
    LEASEHOLD_EDITOR: `${SYSTEM_ROOT}/editor`,
    LEASEHOLD_SESSION: '1',
  }
  return [
    '[ -z "$LEASEHOLD_SESSION" ] || return 0',
    ...Object.entries(fixed).map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    'export USER="$(id -un 2>/dev/null)"',
    '[ -x "$SHELL" ] || SHELL=$(command -v bash || echo /bin/sh)',
    'export SHELL',
    `export PATH="$PATH:${TOOLBOX}/fallback"`,
    "# Ours stands in when the image's Git is missing, or too old to read GIT_CONFIG_SYSTEM.",
    `git config --system leasehold.session >/dev/null 2>&1 || PATH="${TOOLBOX}/git:$PATH"`,
    ...(java ? [`export JAVA_TOOL_OPTIONS=${shellQuote(java)}" $JAVA_TOOL_OPTIONS"`] : []),
    ...Object.entries(config.sessionEnv ?? {}).map(
      ([name, value]) => `export ${name}=${value.split('$$').map(shellExpand).join('\\$')}`,
    ),
    '',
  ].join('\n')
}

export function editorScript({ command }: EditorConfig): string {
  return `. ${SESSION_ENV}\nexport LEASEHOLD_EDITOR_PORT=${EDITOR_PORT}\ncd\n${command}\n`
}

function inParallel(calls: string[]): string {
  const starts = calls.map((call) => `${call} & pids="$pids $!"`)
  return [
    'pids= code=0',
    ...starts,
    'for pid in $pids; do wait "$pid" || code=$?; done',
    '[ "$code" = 0 ] || exit "$code"',
  ].join('\n')
}

function leavesOf(command: Command, all: Map<string, Command>): ExecCommand[] {
  return 'script' in command ? [command] : command.steps.flatMap((id) => leavesOf(all.get(id) as Command, all))
}

/**
 * A `once` command is done when it has succeeded, with these scripts in these images, and all that it made will last.
 * One that installs into a container's own file system, as `npm install -g` does, is needed again at each start.
 */
function onceOnly(id: string, body: string, leaves: ExecCommand[]): Record<string, string> {
  const key = hash('sha256', JSON.stringify(leaves.map(({ container, script }) => [container, script]))).slice(0, 16)
  const [marker, stamp] = [`${STATE}/once/${id}.${key}`, `${RUN_ROOT}/jobs/${id}.began`]
  const checks = [...new Set(leaves.map(({ container }) => container))].flatMap((container) => [
    `lost=$(${TOOLS}/in-container ${container} ${COMMANDS}/${id}.check) || exit 0`,
    `[ -z "$lost" ] || { echo "${id} will run at the next start too: $lost is not kept"; exit 0; }`,
  ])
  const start = [
    `[ ! -e ${marker} ] || { echo '${id} is done already'; exit 0; }`,
    // BusyBox compares whole seconds.
    `: >${stamp}; ${TOOLBOX}/busybox sleep 1`,
    body,
    ...checks,
    `${TOOLBOX}/busybox touch ${marker} || true`,
  ]
  return {
    [`${id}.start`]: `${skipIfUnfetched()}\n${start.join('\n')}\n`,
    [`${id}.check`]: `${TOOLS}/changed-root ${stamp}\n`,
  }
}

/** Files for the commands folder, by name. `ID` runs a command from any container, and `ID.start` as a part of postStart. */
export function commandFiles(command: Command, all: Map<string, Command>): Record<string, string> {
  const { id } = command
  const body = (suffix: string) => {
    if ('script' in command) return `${TOOLS}/in-container ${command.container} ${COMMANDS}/${id}.sh || exit`
    const calls = command.steps.map((step) => `/bin/sh ${COMMANDS}/${step}${suffix}`)
    return command.parallel ? inParallel(calls) : calls.map((call) => `${call} || exit`).join('\n')
  }
  return {
    [id]: `${body('')}\n`,
    [`${id}.start`]: `${skipIfUnfetched()}\n${body('.start')}\n`,
    ...(command.once && onceOnly(id, body('.start'), leavesOf(command, all))),
    ...('script' in command && { [`${id}.sh`]: `${command.script}\n` }),
  }
}
