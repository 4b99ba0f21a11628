import { PersistentVolumeClaim } from 'leasehold/sdk'
import { is, type Manifest } from './manifest.ts'
import type { Session } from './session.ts'

/** On a claim that an uninstall has left: the add-on that it came from. */
const LEFT_BY_LABEL = 'leasehold.dev/left-by'
/** So that a later add-on of the same name never deletes a claim that it did not use. */
const LEFT_BY_UID_LABEL = 'leasehold.dev/left-by-uid'

const ownedBy = (owners: readonly Manifest[]) => (owner: { kind: string; name: string }) =>
  owners.some(({ kind, metadata }) => kind === owner.kind && metadata.name === owner.name)

function madeFor(claim: PersistentVolumeClaim, owner: Manifest): boolean {
  if (!is(owner, 'apps', 'StatefulSet')) return false
  const stem = claim.metadata.name.replace(/-\d+$/, '')
  return (owner.spec.volumeClaimTemplates ?? []).some(
    ({ metadata }: Manifest) => stem === `${metadata.name}-${owner.metadata.name}`,
  )
}

/**
 * Labels the claims of objects that are about to be deleted, and frees them from those owners, with whom the garbage
 * collector would take them. `release` counts the chart's own claims in.
 */
export async function setClaimsAside(
  { client, addon }: Session,
  name: string,
  owners: readonly Manifest[],
  release?: string,
): Promise<void> {
  for (const namespace of new Set(owners.flatMap(({ metadata }) => metadata.namespace ?? []))) {
    const here = owners.filter(({ metadata }) => (metadata.namespace ?? namespace) === namespace)
    for (const claim of await client.list(PersistentVolumeClaim, { namespace })) {
      const { ownerReferences = [], annotations, resourceVersion } = claim.metadata
      const others = ownerReferences.filter((owner) => !ownedBy(here)(owner))
      const charted =
        annotations?.['meta.helm.sh/release-name'] === name && annotations['meta.helm.sh/release-namespace'] === release
      if (!charted && others.length === ownerReferences.length && !here.some((owner) => madeFor(claim, owner))) continue
      const metadata = {
        resourceVersion,
        labels: { [LEFT_BY_LABEL]: name, [LEFT_BY_UID_LABEL]: addon.metadata.uid },
        ownerReferences: others,
      }
      await client.patch(PersistentVolumeClaim, claim.metadata, { metadata })
    }
  }
}

export async function deleteClaims({ client, addon }: Session, namespaces: Iterable<string>): Promise<void> {
  for (const namespace of new Set(namespaces)) {
    const claims = await client.list(PersistentVolumeClaim, {
      namespace,
      labelSelector: `${LEFT_BY_UID_LABEL}=${addon.metadata.uid}`,
    })
    for (const { metadata } of claims) await client.delete(PersistentVolumeClaim, metadata)
  }
}
