import { Argument, type Command, type Option } from 'commander'

// The scripts hold no list of commands. They ask `leasehold __complete`, so they never go stale.

const SCRIPTS: Record<string, string> = {
  bash: `_leasehold() { mapfile -t COMPREPLY < <(leasehold __complete "\${COMP_WORDS[@]:1:COMP_CWORD}" | cut -f1); }
complete -o default -F _leasehold leasehold`,
  zsh: `#compdef leasehold
_leasehold() {
  local -a found=(\${(f)"$(leasehold __complete "\${(@)words[2,CURRENT]}" | tr '\\t' :)"})
  _describe leasehold found || _files
}
compdef _leasehold leasehold`,
  fish: `complete -c leasehold -a '(set -l word (commandline -ct); leasehold __complete (commandline -opc)[2..] "$word")'`,
}

/** The arguments that name an object, by the resource that holds it. */
const NAMED_BY: Record<string, string> = {
  workspace: 'workspaces',
  workspaces: 'workspaces',
  tenant: 'tenants',
  addon: 'addons',
  vcluster: 'virtualclusters',
}
const PATIENCE_MS = 2000

type Candidate = [word: string, description?: string]

interface Place {
  command: Command
  /** The option whose value is being typed. */
  pending: Option | undefined
  arguments: number
  values: Record<string, string>
}

function placeAfter(program: Command, words: string[]): Place {
  const place: Place = { command: program, pending: undefined, arguments: 0, values: {} }
  for (const word of words) {
    const { command, pending } = place
    // Bash makes a word of the = in --flag=value.
    if (word === '=') continue
    place.pending = undefined
    const subcommand = command.commands.find((each) => [each.name(), ...each.aliases()].includes(word))
    if (pending) place.values[pending.attributeName()] = word
    else if (word.startsWith('-')) {
      place.pending = command.options.find(({ long, short, required }) => required && [long, short].includes(word))
    } else if (subcommand) place.command = subcommand
    else place.arguments++
  }
  return place
}

/** Silent on any failure: an error would land in the middle of the line being typed. */
async function namesInCluster(plural: string, values: Place['values']): Promise<string[]> {
  setTimeout(() => process.exit(), PATIENCE_MS).unref()
  try {
    const { connect } = await import('./cluster-options.ts')
    const { ownNamespace } = await import('../client/workspaces/namespace.ts')
    const { client, connection } = await connect(values)
    const kind = { apiVersion: 'leasehold.dev/v1alpha1', kind: '', plural, namespaced: plural !== 'tenants' }
    const namespace = kind.namespaced
      ? (values.namespace ?? connection.namespace ?? (await ownNamespace(client)))
      : undefined
    return (await client.list(kind, { namespace })).map(({ metadata }) => metadata.name)
  } catch {
    return []
  }
}

async function candidates(place: Place, typed: string): Promise<Candidate[]> {
  const { command, pending } = place
  const help = command.createHelp()
  if (pending) return (pending.argChoices ?? []).map((choice) => [choice])
  if (typed.startsWith('-'))
    return help.visibleOptions(command).map((option) => [option.long ?? '', option.description])
  if (command.commands.length > 0) return help.visibleCommands(command).map((each) => [each.name(), each.description()])
  const last = command.registeredArguments.at(-1)
  const argument = command.registeredArguments[place.arguments] ?? (last?.variadic ? last : undefined)
  const plural = NAMED_BY[argument?.name() ?? '']
  const words = plural ? await namesInCluster(plural, place.values) : (argument?.argChoices ?? [])
  return words.map((word) => [word])
}

/** Prints what the last of the words could become, one a line, with a description after a tab. */
export async function complete(program: Command, words: string[]): Promise<void> {
  const typed = words.at(-1) === '=' ? '' : (words.at(-1) ?? '')
  for (const candidate of await candidates(placeAfter(program, words.slice(0, -1)), typed)) {
    if (candidate[0].startsWith(typed)) console.log(candidate.join('\t'))
  }
}

export function addCompletionCommand(program: Command): void {
  program
    .command('completion')
    .description('print a shell completion script')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .addHelpText(
      'after',
      `
Examples:
  source <(leasehold completion bash)
  leasehold completion zsh > "\${fpath[1]}/_leasehold"
  leasehold completion fish > ~/.config/fish/completions/leasehold.fish`,
    )
    .action((shell: string) => console.log(SCRIPTS[shell]))
}
