import type { Hook } from 'leasehold/sdk'
import { jsonSchemaFiles } from './json-schema.ts'
import { referenceFiles } from './reference.ts'
import { argoCdHealth } from './reference-argo-cd.ts'

/** What is derived from the hooks for people and their tools, by folder of this repository. Nothing else lies in those. */
export function derivedFolders(hooks: readonly Hook[]): Record<string, Map<string, string>> {
  return {
    'docs/reference': referenceFiles(hooks),
    'manifests/schemas': jsonSchemaFiles(hooks),
    'manifests/examples/repository/argocd/settings': new Map([['health.yaml', argoCdHealth(hooks)]]),
  }
}
