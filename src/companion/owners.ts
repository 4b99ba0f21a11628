import type { OwnerReference } from 'kubernetes-types/meta/v1.js'
import type { CompanionSettings } from '../../hooks/virtual-cluster/layout.ts'
import { type Client, ignoring } from '../client/index.ts'
import { Pod } from '../sdk/kinds.ts'
import type { Kind, KubeObject } from '../sdk/objects.ts'

/** A watch shows an object as it was until its next event has been read, and in a burst that is many rounds later. */
const passed = new WeakSet<object>()

/**
 * vCluster makes its Service the owner of all that it copies. A pod passes to the binding, so that the garbage
 * collector stops it at a pause. A claim passes to nobody, so that it outlives the virtual cluster.
 */
export async function passOn(host: Client, settings: CompanionSettings, kind: Kind, copies: Iterable<KubeObject>) {
  const { service, binding } = settings
  const isService = (owner: OwnerReference) => owner.kind === service.kind && owner.name === service.name
  // One copy that is refused must not leave the others running through a pause.
  const failures: unknown[] = []
  for (const { metadata } of [...copies]) {
    if (passed.has(metadata) || metadata.deletionTimestamp || !metadata.ownerReferences?.some(isService)) continue
    const ownerReferences = metadata.ownerReferences.flatMap((owner) => {
      if (!isService(owner)) return owner
      return kind === Pod ? { ...binding, controller: owner.controller } : []
    })
    // The UID keeps a namesake out of it. A version would conflict with each change of a starting pod's status.
    await host
      .patch(kind, metadata, { metadata: { uid: metadata.uid, ownerReferences } })
      .catch(ignoring(404, 409))
      .then(
        () => passed.add(metadata),
        (error) => failures.push(error),
      )
  }
  if (failures.length > 0) throw failures[0]
}
