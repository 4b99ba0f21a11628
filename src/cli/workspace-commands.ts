import { type Command, InvalidArgumentError, Option } from 'commander'
import { collect, withClusterOptions, withDryRun, withOutput } from './cluster-options.ts'
import { outputOption } from './output.ts'
import { addProfileCommands } from './workspace-profile-commands.ts'

const NAME = ['[workspace]', "its name (default: the only one, or this folder's)"] as const
const UNITS: Record<string, number> = { '': 1000, s: 1000, m: 60_000, h: 3_600_000 }

function duration(text: string): number {
  const parts = /^(?:\d+|(?:\d+[smh])+)$/.test(text) ? [...text.matchAll(/(\d+)([smh]?)/g)] : []
  const total = parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNITS[unit] as number), 0)
  if (total > 0 && total <= 24 * 3_600_000) return total
  throw new InvalidArgumentError('Expected a time of up to a day, such as 90s or 10m.')
}

export function number(most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) <= most) return Number(text)
    throw new InvalidArgumentError(`Expected a whole number up to ${most}.`)
  }
}

export function withTimeout(command: Command): Command {
  return command.addOption(
    new Option('--timeout <time>', 'how long to wait').argParser(duration).default(1_800_000, '30m'),
  )
}

function withBrowser(command: Command): Command {
  return withTimeout(command)
    .option('--no-browser', 'only print the link to the editor')
    .option('--port <port>', 'the local port (default: a free one)', number(65_535))
}

export function define(parent: Command, name: string, description: string, ...examples: string[]): Command {
  const command = parent.command(name).description(description)
  if (!parent.parent) command.helpGroup('Workspaces:')
  return command.addHelpText('after', `\nExamples:\n${examples.map((line) => `  ${line}`).join('\n')}`)
}

function addUp(program: Command): void {
  const up = define(
    program,
    'up',
    'make a workspace from a repository, folder or file, and open its editor',
    'leasehold up https://git.example.com/team/app.git',
    'leasehold up git@git.example.com:team/app.git#feature --size large',
    'leasehold up . --image registry.example.com/team/dev:1',
    'leasehold up devfile.yaml --dry-run -o yaml > workspace.yaml',
  )
    .argument('<source>', "a Git address, a repository's web page, a folder, or a devfile or devcontainer.json")
    .option('--name <name>', "the workspace's name (default: the repository's)")
    .option('--revision <revision>', 'the branch, tag or commit to clone')
    .option('--owner <user>', 'whom the gateway opens it for; only administrators may name another (default: you)')
    .option('--class <name>', 'the WorkspaceClass')
    .option('--size <name>', "one of the class's sizes")
    .option('--editor <name>', "one of the class's editors, or none")
    .option('--storage <size>', "the least size of the workspace's disk, such as 50Gi")
    .option('--image <[name=]image>', 'the image of the main container, or of a named one; may be repeated', collect)
    .option('--config <file>', 'the devfile or devcontainer.json to use, in the repository or on this machine')
    .option('--no-config', "read no configuration, and use the class's default image")
    .option('--starter <name>', "the devfile's starter project to fetch")
    .option('--registry <url>', 'the registry of a parent devfile that names none')
    .option(
      '--local-env <name[=value]>',
      'let the configuration read and store this variable; may be repeated',
      collect,
    )
    .option('--read-untracked', 'let the configuration read and store files that are not in Git')
    .option('-d, --detach', 'end once it runs, and open nothing')
    .option('--no-wait', 'end once it is asked for')
  withClusterOptions(withOutput(withDryRun(withBrowser(up)))).action(async (source, options) =>
    (await import('./workspace-up.ts')).up(source, options),
  )
}

function addLifecycle(program: Command): void {
  const load = () => import('./workspace-lifecycle.ts')
  const changing = (command: Command) =>
    withClusterOptions(withOutput(withDryRun(withTimeout(command.option('--no-wait', 'end once it is asked for')))))
  const list = define(program, 'list', 'list workspaces', 'leasehold list', 'leasehold list -n payments -o wide')
    .option('-A, --all-namespaces', 'in every namespace; needs rights across the cluster')
    .option('-l, --selector <labels>', 'only those with these labels')
  withClusterOptions(withOutput(list, ['wide', 'yaml', 'json', 'name'])).action(async (options) =>
    (await load()).list(options),
  )
  const actions = [
    ['start', 'start a workspace', 'leasehold start app --size gpu'],
    ['stop', 'stop a workspace, and keep its files', 'leasehold stop app --no-wait'],
    ['restart', 'restart a workspace, with any changed devfile or class', 'leasehold restart app --size large'],
  ] as const
  for (const [action, description, example] of actions) {
    const command = define(program, action, description, `leasehold ${action} app`, example).argument(...NAME)
    if (action !== 'stop') command.option('--size <name>', "switch to one of the class's sizes, keeping the files")
    changing(command).action(async (name, options) => (await load()).change(action, name, options))
  }
  changing(define(program, 'delete', 'delete workspaces, and mark their files as trash', 'leasehold delete app'))
    .argument('<workspaces...>', 'their names')
    .option('--purge', 'delete their files too, for good; also takes names in the trash')
    .option('-y, --yes', 'with --purge: do not ask')
    .action(async (names, options) =>
      options.purge ? (await import('./trash.ts')).purge(names, options) : (await load()).remove(names, options),
    )
}

function addAccess(program: Command): void {
  const load = () => import('./workspace-access.ts')
  const open = define(program, 'open', "open a workspace's editor in the browser", 'leasehold open app')
  withClusterOptions(withBrowser(open.argument(...NAME))).action(async (name, options) =>
    (await import('./workspace-open.ts')).open(name, options),
  )
  const ssh = define(
    program,
    'ssh',
    'log in to a workspace, or set it up for desktop editors',
    'leasehold ssh app',
    'leasehold ssh app -- make test',
    'leasehold ssh app --setup',
  )
    .argument(...NAME)
    .argument('[command...]', 'a command to run in place of a shell')
    .option('--setup', 'add an entry to your ssh configuration, for ssh, scp, VS Code and JetBrains')
    .addOption(new Option('--print-config', 'print that entry, and change no configuration').conflicts('setup'))
    .addOption(
      new Option('--stdio', "carry an SSH connection, as the entry's ProxyCommand").conflicts(['setup', 'printConfig']),
    )
  withClusterOptions(withTimeout(ssh)).action(async (name, command, options) => {
    // In `ssh -- make test`, the first word is no workspace.
    const unnamed =
      process.argv.includes('--') && process.argv.indexOf('--') === process.argv.length - ssh.args.length - 1
    await (await load()).ssh(unnamed ? undefined : name, unnamed ? ssh.args : command, options)
  })
  const share = define(
    program,
    'share',
    'show or change whom the gateway opens a workspace for',
    'leasehold share app dev@example.com',
    'leasehold share app --group payments-devs',
    'leasehold share app dev@example.com --remove',
  )
    .argument(...NAME)
    .argument('[users...]', 'their names, as the API server sees them')
    .option('--group <name>', 'a group; may be repeated', collect)
    .option('--remove', 'stop sharing with them')
  withClusterOptions(withOutput(withDryRun(share))).action(async (name, users, options) =>
    (await import('./workspace-share.ts')).share(name, users, options),
  )
  const logs = define(
    program,
    'logs',
    "show a workspace's setup log",
    'leasehold logs app -f',
    'leasehold logs app -c db',
  )
    .argument(...NAME)
    .option('-c, --container <name>', "a container's own log")
    .option('-f, --follow', 'go on showing new lines')
    .option('-p, --previous', 'from before the container last restarted')
    .option('--tail <lines>', 'only the last lines', number(1e9))
  withClusterOptions(logs).action(async (name, options) => (await load()).showLogs(name, options))
  const run = define(
    program,
    'run',
    "run one of a workspace's devfile commands",
    'leasehold run build',
    'leasehold run app test',
  )
    .usage('[options] [workspace] <command-id>')
    .argument(...NAME)
    .argument('[command-id]', "the command's id in the devfile")
  withClusterOptions(withTimeout(run)).action(async (first, second, options) =>
    (await load()).run(second === undefined ? undefined : first, second ?? first, options),
  )
}

function addImport(importCommand: Command): void {
  const command = define(
    importCommand,
    'devworkspace',
    "print DevWorkspace Operator's workspaces as Workspaces",
    'kubectl get devworkspaces,devworkspacetemplates -n dev-che -o yaml | leasehold import devworkspace - -n payments',
    'leasehold import devworkspace devworkspace.yaml | kubectl apply -f -',
  )
  command
    .argument('<files...>', 'files or folders of DevWorkspaces and their templates, or - for standard input')
    .option('-n, --namespace <name>', "the Workspaces' namespace (default: each one's own)")
    .option('--class <name>', 'their WorkspaceClass')
    .option('--owner <user>', 'whom the gateway opens them for, as `kubectl auth whoami` names them')
    .option('--registry <url>', 'the registry of a parent devfile that names none')
    .option('--read-untracked', 'let them read and store parent devfiles that are not in Git')
    .addOption(outputOption())
    .action(async (files, options) => (await import('./workspace-import.ts')).importDevWorkspaces(files, options))
}

export function addWorkspaceCommands(program: Command, importCommand: Command): void {
  addUp(program)
  addLifecycle(program)
  addAccess(program)
  addProfileCommands(program)
  addImport(importCommand)
}
