import { type Command, Option } from 'commander'
import { DEFAULT_HOOK_URL } from '../manifests/hook-url.ts'
import { collect, withClusterOptions } from './cluster-options.ts'
import { withHookOption } from './hook-option.ts'
import { outputOption } from './output.ts'
import { wholeNumber } from './service-commands.ts'

function withInstallOptions(command: Command): Command {
  return command
    .option('--url <url>', 'where Metacontroller finds the hook server', DEFAULT_HOOK_URL)
    .option('--with <component>', 'include an optional component, such as headroom; repeatable', collect)
}

export function addManifestsCommand(program: Command): void {
  withHookOption(withInstallOptions(program.command('manifests')))
    .description('print the CRDs, policies, roles and CompositeControllers that the hooks need')
    .option('--out <folder>', 'write kustomize folders there instead: crds, base and components')
    .addOption(outputOption())
    .addHelpText(
      'after',
      `
With --hook, only what your own hooks need is printed.

Examples:
  leasehold manifests --url https://leasehold.leasehold-system.svc
  leasehold manifests --hook ./my-hook.js
  leasehold manifests --out manifests`,
    )
    .action(async (flags) => (await import('./manifests.ts')).printManifests(flags))

  withClusterOptions(withInstallOptions(program.command('register')), { namespaced: false })
    .description("apply this version's CompositeControllers and defaults; the bundled install runs it for you")
    .addOption(new Option('--instance <name>', 'whose they are').choices(['stable', 'canary']).default('stable'))
    .option('--wait <seconds>', 'how long to wait for CRDs and rights', wholeNumber(0, 3600), 0)
    .addHelpText(
      'after',
      `
Examples:
  leasehold register --with headroom
  leasehold register --instance canary --url https://leasehold-canary.leasehold-system.svc`,
    )
    .action(async (flags) => (await import('./register.ts')).registerCommand(flags))
}
