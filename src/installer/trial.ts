import { describe, type Kind } from 'leasehold/sdk'
import { pathOf } from '../client/client.ts'
import { isApiError } from '../client/errors.ts'
import { hookOf, type Manifest } from './manifest.ts'
import { Refusal } from './refusal.ts'
import type { Release } from './release.ts'
import type { Session } from './session.ts'

/** Helm would refuse most such objects itself, but only halfway, and would delete one that has a hook's name. */
export function checkOurs(object: Manifest, live: Manifest, { name, namespace }: Release): void {
  const annotations = live.metadata.annotations ?? {}
  const owned =
    annotations['meta.helm.sh/release-name'] === name && annotations['meta.helm.sh/release-namespace'] === namespace
  if (owned || (hookOf(object) && hookOf(live))) return
  throw new Refusal('NotOurs', `${describe(object)} exists already, and this add-on did not make it`)
}

/**
 * Asks the API server whether it would take an object: a Tier's rule or a role that grants too much shows here.
 * It returns the object as Helm would leave it, if the API server can tell yet.
 */
export async function tryOut(
  { client }: Session,
  kind: Kind,
  object: Manifest,
  release: Release,
): Promise<Manifest | undefined> {
  const labels = { ...object.metadata.labels, 'app.kubernetes.io/managed-by': 'Helm' }
  const annotations = {
    ...object.metadata.annotations,
    'meta.helm.sh/release-name': release.name,
    'meta.helm.sh/release-namespace': release.namespace,
  }
  try {
    return await client.request<Manifest>({
      method: 'PATCH',
      path: pathOf(kind, object.metadata),
      query: { dryRun: 'All', force: true, fieldManager: 'helm' },
      contentType: 'application/apply-patch+yaml',
      body: { ...object, metadata: { ...object.metadata, labels, annotations } },
    })
  } catch (error) {
    if (!isApiError(error)) throw error
    // Other answers are about what the plan has yet to make, such as a namespace, a role or a webhook's server.
    if (![403, 422].includes(error.code) || /not found|no PriorityClass/.test(error.message)) return undefined
    const reason = error.message.includes('attempting to grant RBAC') ? 'RightsExceeded' : 'ObjectRefused'
    throw new Refusal(reason, `${describe(object)} would be refused: ${error.message}`)
  }
}
