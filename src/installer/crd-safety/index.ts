import type { Client } from '../../client/client.ts'
import { crdChanges } from './crd-changes.ts'
import { findingsOf } from './findings.ts'
import { objectChanges } from './objects.ts'
import { Crd, type Finding } from './types.ts'

export { crdChanges } from './crd-changes.ts'
export { findingsOf, howToAccept, refusalOf } from './findings.ts'
export { Crd, type Finding } from './types.ts'

/** Judges CRDs against those in the cluster and their objects. It writes nothing. `accepted` holds findings' ids. */
export async function checkCrds(
  client: Client,
  crds: readonly Crd[],
  accepted?: readonly string[],
): Promise<Finding[]> {
  const findings: Finding[][] = []
  for (const next of crds) {
    const live = await client.find(Crd, next.metadata)
    if (!live) continue
    const changes = crdChanges(live, next)
    if (!changes.some(({ severity }) => severity === 'fatal'))
      changes.push(...(await objectChanges(client, live, next)))
    findings.push(findingsOf(next.metadata.name, changes, accepted))
  }
  return findings.flat()
}
