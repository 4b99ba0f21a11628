import { identityName, type Namespace } from 'leasehold/sdk'
import { FROZEN_ANNOTATION, FROZEN_LABEL } from './labels.ts'
import type { Member } from './schema.ts'

/** A longer list could make the Namespace too large to write, and so keep the freeze away. */
const LONGEST_LIST = 24_000

/** The policy stops every person. Of machines it stops only these, so that the platform's controllers work on. */
export function frozenAccounts(members: readonly Member[], namespaces: readonly string[]): string {
  const groups = namespaces.map((namespace) => `system:serviceaccounts:${namespace}`)
  const list = [...groups, ...members.map(identityName).filter((name) => name.startsWith('system:'))].join(',')
  return JSON.stringify(list).length > LONGEST_LIST ? '*' : list
}

export function freeze({ metadata, ...namespace }: Namespace, accounts: string): Namespace {
  const labels = { ...metadata.labels, [FROZEN_LABEL]: 'true' }
  return {
    ...namespace,
    metadata: { ...metadata, labels, annotations: { ...metadata.annotations, [FROZEN_ANNOTATION]: accounts } },
  }
}
