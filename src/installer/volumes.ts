import { apiGroup, KEEPER_NAME, type Kind, keeperOf, PersistentVolumeClaim, PriorityClass } from 'leasehold/sdk'
import { keeperReference } from '../sdk/keeping.ts'
import { is, type Manifest } from './manifest.ts'
import type { Session } from './session.ts'

const StatefulSet: Kind<Manifest> = {
  apiVersion: 'apps/v1',
  kind: 'StatefulSet',
  plural: 'statefulsets',
  namespaced: true,
}

/** On a claim that an uninstall has left: the add-on that it came from. */
const LEFT_BY_LABEL = 'leasehold.dev/left-by'
/** So that a later add-on of the same name never deletes a claim that it did not use. */
const LEFT_BY_UID_LABEL = 'leasehold.dev/left-by-uid'

/** The add-on whose release it is, which need not be the one whose Job this is. A new dependency has no UID yet. */
interface Holder {
  name: string
  uid?: string
}

const ownedBy = (owners: readonly Manifest[]) => (owner: { kind: string; name: string }) =>
  owners.some(({ kind, metadata }) => kind === owner.kind && metadata.name === owner.name)

const isCustom = (object: Manifest) => apiGroup(object).includes('.') && !apiGroup(object).endsWith('.k8s.io')

function madeFor(claim: PersistentVolumeClaim, owner: Manifest): boolean {
  if (!is(owner, 'apps', 'StatefulSet')) return false
  const stem = claim.metadata.name.replace(/-\d+$/, '')
  return (owner.spec.volumeClaimTemplates ?? []).some(
    ({ metadata }: Manifest) => stem === `${metadata.name}-${owner.metadata.name}`,
  )
}

/** The claims that these objects could own, by namespace. */
async function claimsNear({ client }: Session, owners: readonly Manifest[]) {
  const anywhere = owners.some((owner) => !owner.metadata.namespace && isCustom(owner))
  const namespaces = anywhere ? [undefined] : new Set(owners.flatMap(({ metadata }) => metadata.namespace ?? []))
  const found = new Map<string | undefined, PersistentVolumeClaim[]>()
  for (const namespace of namespaces) {
    for (const claim of await client.list(PersistentVolumeClaim, { namespace })) {
      const beside = found.get(claim.metadata.namespace) ?? []
      beside.push(claim)
      found.set(claim.metadata.namespace, beside)
    }
  }
  return found
}

/** With the StatefulSets that an operator has made for them. */
async function ownersIn({ client }: Session, namespace: string | undefined, owners: readonly Manifest[]) {
  const direct = owners.filter(({ metadata }) => (metadata.namespace ?? namespace) === namespace)
  const sets = direct.some(isCustom) ? await client.list(StatefulSet, { namespace }) : []
  return [...direct, ...sets.filter(({ metadata }) => metadata.ownerReferences?.some(ownedBy(direct)))]
}

/**
 * Labels the claims of objects that are about to be deleted, and frees them from those owners, with whom the garbage
 * collector would take them. `release` counts the chart's own claims in.
 */
export async function setClaimsAside(
  session: Session,
  { name, uid }: Holder,
  owners: readonly Manifest[],
  release?: string,
): Promise<void> {
  const { client } = session
  const keeper = async () =>
    keeperReference((await client.get(PriorityClass, { name: KEEPER_NAME })).metadata.uid as string)
  for (const [namespace, claims] of await claimsNear(session, owners)) {
    const here = await ownersIn(session, namespace, owners)
    for (const claim of claims) {
      const { ownerReferences = [], annotations, resourceVersion } = claim.metadata
      const others = ownerReferences.filter((owner) => !ownedBy(here)(owner))
      const made = others.length < ownerReferences.length || here.some((owner) => madeFor(claim, owner))
      const charted =
        annotations?.['meta.helm.sh/release-name'] === name && annotations['meta.helm.sh/release-namespace'] === release
      if (!charted && !made) continue
      // The owner's controller still runs, and may put its reference back.
      if (made && !keeperOf(claim)) others.push(await keeper())
      const labels = { [LEFT_BY_LABEL]: name, [LEFT_BY_UID_LABEL]: uid ?? null }
      await client.patch(PersistentVolumeClaim, claim.metadata, {
        metadata: { resourceVersion, labels, ownerReferences: others },
      })
    }
  }
}

/** Takes the keeper off the claims that an earlier release of this name left, so that new owners govern them again. */
export async function reuseClaims(
  { client }: Session,
  { name, namespace }: Holder & { namespace: string },
): Promise<void> {
  const left = { namespace, labelSelector: `${LEFT_BY_LABEL}=${name}` }
  for (const claim of await client.list(PersistentVolumeClaim, left)) {
    const { ownerReferences = [], resourceVersion } = claim.metadata
    // Any other owner may be a deleted one.
    if (keeperOf(claim) && ownerReferences.length === 1)
      await client.patch(PersistentVolumeClaim, claim.metadata, { metadata: { resourceVersion, ownerReferences: [] } })
  }
}

export async function deleteClaims({ client, addon }: Session): Promise<void> {
  const { name, namespace, uid } = addon.metadata
  const labelSelector = `${LEFT_BY_LABEL}=${name},${LEFT_BY_UID_LABEL}=${uid}`
  for (const { metadata } of await client.list(PersistentVolumeClaim, { namespace, labelSelector }))
    await client.delete(PersistentVolumeClaim, metadata)
}
