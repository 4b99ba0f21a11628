import type { Command } from 'commander'
import { DEFAULT_HOOK_URL } from '../manifests/composite-controller.ts'
import { collect } from './cluster-options.ts'
import { outputOption } from './output.ts'

export function addManifestsCommand(program: Command): void {
  program
    .command('manifests')
    .description('print the CRDs, policies, roles and CompositeControllers that the hooks need')
    .option('--url <url>', 'where Metacontroller finds the hook server', DEFAULT_HOOK_URL)
    .option('--with <hook>', 'also print an optional hook, such as headroom; repeatable', collect)
    .option('--out <folder>', 'write kustomize folders there instead: crds, base and components')
    .addOption(outputOption())
    .addHelpText(
      'after',
      `
Examples:
  leasehold manifests --url https://leasehold.leasehold-system.svc
  leasehold manifests --out manifests`,
    )
    .action(async (flags) => (await import('./manifests.ts')).printManifests(flags))
}
