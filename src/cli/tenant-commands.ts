import type { Command } from 'commander'

export function addTenantCommands(_program: Command, _importCommand: Command): void {}
