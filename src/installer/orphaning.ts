import { typeOf } from 'leasehold/sdk'
import { type AnyAddon, isOrphaning } from '../../hooks/addon/index.ts'
import type { Manifest } from './manifest.ts'
import { ConfigMap, metadataFor } from './plan-store.ts'
import type { Session } from './session.ts'

// The garbage collector may take the `orphan` finalizer off before the hook has seen it. What lasts is its work: a
// dependent that has lost its owner reference.

function witnessOf(addon: AnyAddon) {
  const { labels: _, ...metadata } = metadataFor(addon, `${addon.metadata.name}.owner`)
  return metadata
}

export async function leaveWitness({ client, addon }: Session): Promise<void> {
  const witness = { ...typeOf(ConfigMap), metadata: witnessOf(addon), data: { uid: addon.metadata.uid } }
  await client.apply(ConfigMap, witness as Manifest, { force: true })
}

export async function wasOrphaned({ client, addon }: Session): Promise<boolean> {
  if (isOrphaning(addon)) return true
  const witness = await client.find(ConfigMap, witnessOf(addon))
  return witness?.data?.uid === addon.metadata.uid && !witness?.metadata.ownerReferences?.length
}
