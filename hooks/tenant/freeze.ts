import type { Namespace } from 'leasehold/sdk'
import { FROZEN_ANNOTATION, FROZEN_LABEL } from './labels.ts'
import type { Member } from './schema.ts'

/** The policy stops every person. Of machines it stops only these, so that the platform's controllers work on. */
export function frozenAccounts(members: readonly Member[], namespaces: readonly string[]): string {
  const names = members.map(({ kind, name, namespace }) =>
    kind === 'ServiceAccount' ? `system:serviceaccount:${namespace}:${name}` : name,
  )
  const groups = namespaces.map((namespace) => `system:serviceaccounts:${namespace}`)
  return [...groups, ...names.filter((name) => name.startsWith('system:'))].join(',')
}

export function freeze({ metadata, ...namespace }: Namespace, accounts: string): Namespace {
  const labels = { ...metadata.labels, [FROZEN_LABEL]: 'true' }
  return {
    ...namespace,
    metadata: { ...metadata, labels, annotations: { ...metadata.annotations, [FROZEN_ANNOTATION]: accounts } },
  }
}
