#!/usr/bin/env node
import { basename } from 'node:path'
import { Command } from 'commander'
import packageJson from '../../package.json' with { type: 'json' }
import { addAddonCommands } from './addon-commands.ts'
import { addCapacityCommands } from './capacity-commands.ts'
import { withoutShortEquals } from './cluster-options.ts'
import { addCompletionCommand, complete } from './completion.ts'
import { addFleetCommands } from './fleet-commands.ts'
import { addGatewayCommands } from './gateway-commands.ts'
import { addGitOpsCommands } from './gitops-commands.ts'
import { addManifestsCommand } from './manifests-command.ts'
import { addOperationsCommands } from './operations-commands.ts'
import { addPruneCommands } from './prune-commands.ts'
import { addServiceCommands } from './service-commands.ts'
import { addTenantCommands } from './tenant-commands.ts'
import { addVirtualClusterCommands } from './vcluster-commands.ts'
import { addWorkspaceCommands } from './workspace-commands.ts'

// The package links this file under three names. kubectl runs the other two, for `kubectl leasehold` and its completion.
const calledAs = basename(process.argv[1] ?? '')

// Commands import their work only when they run, so that help and small commands start fast.
const program = new Command(calledAs === 'kubectl-leasehold' ? 'kubectl leasehold' : 'leasehold')
  .description(packageJson.description)
  .version(packageJson.version)
  .showHelpAfterError('(run with --help for usage)')
const importCommand = new Command('import').description("convert another tool's objects into ours")

addWorkspaceCommands(program, importCommand)
addPruneCommands(program)
addTenantCommands(program, importCommand)
addVirtualClusterCommands(program)
addAddonCommands(program)
addFleetCommands(program)
addCapacityCommands(program)
addGitOpsCommands(program)
addServiceCommands(program)
addGatewayCommands(program)
addManifestsCommand(program)
addOperationsCommands(program)
program.addCommand(importCommand)
addCompletionCommand(program)

// A reader such as `head` may leave early; that is no fault.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error
  process.exit()
})

try {
  if (calledAs === 'kubectl_complete-leasehold') await complete(program, process.argv.slice(2))
  else if (process.argv[2] === '__complete') await complete(program, process.argv.slice(3))
  else await program.parseAsync(withoutShortEquals(process.argv))
} catch (error) {
  console.error(error instanceof Error ? error.message : error)
  process.exitCode = 1
}
