import { Argument, type Command, Option } from 'commander'
import { withClusterOptions, withDryRun } from './cluster-options.ts'

export const UNSETTABLE = {
  name: 'name',
  email: 'email',
  token: 'credentials',
  'ssh-key': 'sshKey',
  'known-hosts': 'knownHosts',
  dotfiles: 'dotfiles',
} as const

export function addProfileCommands(program: Command): void {
  const load = () => import('./workspace-profile.ts')
  const profile = program
    .command('profile')
    .description('your Git identity, credentials and dotfiles, for all workspaces of a namespace')
    .helpGroup('Workspaces:')
  const set = profile
    .command('set')
    .description('store parts of the profile, and keep the others')
    .option('--name <name>', "your name in commits (default at first: your Git's)")
    .option('--email <address>', "your address in commits (default at first: your Git's)")
    .option('--git-host <host>', 'store a token for this host; it is asked for, or read from standard input')
    .option('--git-user <name>', 'the user name that goes with the token, where the host needs one')
    .option('--token-stdin', 'read the token from standard input, even from a terminal')
    // Known, so that the parser does not repeat its value in an error.
    .addOption(new Option('--token [token]').hideHelp())
    .option('--ssh-key <file>', 'a private key without a passphrase')
    .option('--known-hosts <file>', 'the host keys to expect from Git servers')
    .option('--dotfiles <url>', 'a repository of dotfiles to install')
    .option('-y, --yes', 'store credentials even in a shared namespace')
    .addHelpText(
      'after',
      `
Examples:
  leasehold profile set --name Dev --email dev@example.com
  leasehold profile set --git-host git.example.com
  gh auth token | leasehold profile set --git-host github.com
  leasehold profile set --ssh-key ~/.ssh/workspace_key --dotfiles git@git.example.com:dev/dotfiles.git`,
    )
  withClusterOptions(withDryRun(set)).action(async (options) => (await load()).setProfile(options))
  const show = profile
    .command('show')
    .description('show the profile, without its secrets')
    .addHelpText('after', '\nExamples:\n  leasehold profile show -n payments')
  withClusterOptions(show).action(async (options) => (await load()).showProfile(options))
  const unset = profile
    .command('unset')
    .description('remove parts of the profile')
    .addArgument(new Argument('<parts...>', 'what to remove').choices(Object.keys(UNSETTABLE)))
    .option('--git-host <host>', "remove only this host's token")
    .addHelpText('after', '\nExamples:\n  leasehold profile unset token --git-host github.com')
  withClusterOptions(withDryRun(unset)).action(async (parts, options) => (await load()).unsetProfile(parts, options))
}
