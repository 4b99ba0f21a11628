#!/usr/bin/env node
import { Command } from 'commander'
import packageJson from '../../package.json' with { type: 'json' }
import { addCapacityCommands } from './capacity-commands.ts'
import { addManifestsCommand } from './manifests-command.ts'
import { addPruneCommands } from './prune-commands.ts'
import { addServiceCommands } from './service-commands.ts'
import { addTenantCommands } from './tenant-commands.ts'
import { addWorkspaceCommands } from './workspace-commands.ts'

// Commands import their work only when they run, so that help and small commands start fast.
const program = new Command('leasehold')
  .description(packageJson.description)
  .version(packageJson.version)
  .showHelpAfterError('(run with --help for usage)')
const importCommand = new Command('import').description("convert another tool's objects into ours")

addWorkspaceCommands(program, importCommand)
addPruneCommands(program)
addTenantCommands(program, importCommand)
addCapacityCommands(program)
addServiceCommands(program)
addManifestsCommand(program)
program.addCommand(importCommand)

// A reader such as `head` may leave early; that is no fault.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error
  process.exit()
})

try {
  await program.parseAsync()
} catch (error) {
  console.error(error instanceof Error ? error.message : error)
  process.exitCode = 1
}
