import { type Command, Option } from 'commander'
import { withClusterOptions } from './cluster-options.ts'
import { loadHooks, withHookOption } from './hook-option.ts'
import { printable } from './table.ts'

/** As for kubectl diff, 1 means differences, so no failure may end with it. */
const DIFF_FAILED = 2

function formatOption(): Option {
  return new Option('-o, --output <format>', 'the output format').choices(['text', 'json']).default('text')
}

function addValidate(program: Command): void {
  withHookOption(program.command('validate'))
    .description('check a repository without a cluster: schemas, references, rules, budgets and namespaces')
    .argument('<path...>', 'folders or files that go to one cluster, or - for stdin')
    .option('--strict', 'fail on warnings too')
    .addOption(formatOption())
    .addHelpText(
      'after',
      `
Examples:
  leasehold validate .
  leasehold validate team-repository platform-repository
  helm template ./chart | leasehold validate -`,
    )
    .action(async (paths, flags) => {
      const { validatePaths } = await import('./gitops-validate.ts')
      await validatePaths(await loadHooks(flags), paths, flags)
    })
}

function addDiff(program: Command): void {
  withClusterOptions(withHookOption(program.command('diff')), { namespaced: false })
    .description('show what a change or a new version would do, deletions and lost access first')
    .argument('[folder]', 'the files to compare with the cluster, or the old ones of two')
    .argument('[new-folder]', 'the new files')
    .option('--prune', "against a cluster: also delete what the files' GitOps application has and they lack")
    .option('--replay', "sync the cluster's own parents with this version, in memory")
    .addOption(formatOption())
    .optionsGroup('Replaying against another version:')
    .option('--server <url>', "that version's hook server")
    .option('--server-ca <file>', "the authority of the server's certificate")
    .option('--insecure-skip-server-verify', 'accept any certificate, such as the throwaway one of leasehold serve')
    .option('--server-cert <file>', 'a client certificate')
    .option('--server-key <file>', 'its private key')
    .option('--server-token-file <file>', 'a bearer token')
    .addHelpText(
      'after',
      `
Nothing is written. It exits with 0 for no differences, 1 for some, and ${DIFF_FAILED} for a failure.

Examples:
  leasehold diff ../main .
  leasehold diff clusters/production --prune
  leasehold diff --replay`,
    )
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : DIFF_FAILED))
    .action(async (from, to, flags) => {
      try {
        const { printDiff } = await import('./gitops-diff.ts')
        process.exitCode = Number(await printDiff(await loadHooks(flags), [from, to], flags))
      } catch (error) {
        console.error(printable(error instanceof Error ? error.message : String(error)))
        process.exitCode = DIFF_FAILED
      }
    })
}

export function addGitOpsCommands(program: Command): void {
  addValidate(program)
  addDiff(program)
}
