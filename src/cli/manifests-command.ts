import type { Command } from 'commander'

export function addManifestsCommand(_program: Command): void {}
