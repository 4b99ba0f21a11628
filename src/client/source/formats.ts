import type { SourceDocument } from '../../files/index.ts'
import { isRecord } from '../../sdk/validation.ts'

/** Where a project keeps its configuration, in order of preference. */
export const CONFIG_FILES = [
  'devfile.yaml',
  '.devfile.yaml',
  'devfile.yml',
  '.devfile.yml',
  '.devcontainer/devcontainer.json',
  '.devcontainer.json',
]

const DEVCONTAINER_SIGNS = ['image', 'build', 'dockerFile', 'dockerComposeFile', 'features']

export function formatOf({ file, value }: SourceDocument): 'devfile' | 'devcontainer' | undefined {
  if (!isRecord(value) || 'kind' in value) return undefined
  if ('schemaVersion' in value || /devfile\.ya?ml$/i.test(file)) return 'devfile'
  // Version 1 of the devfile, which gets a message of its own.
  if (value.apiVersion === '1.0.0') return 'devfile'
  if (/devcontainer\.json$/i.test(file) || DEVCONTAINER_SIGNS.some((key) => key in value)) return 'devcontainer'
  return undefined
}

export function isWorkspaceConfig(document: SourceDocument): boolean {
  return formatOf(document) !== undefined
}
