import {
  build,
  canonicalQuantity,
  compareQuantities,
  hold,
  merged,
  type ObjectSet,
  PersistentVolumeClaim,
  Stall,
} from 'leasehold/sdk'
import { ANNOTATIONS, newInstance } from './layout.ts'
import type { VirtualCluster } from './schema.ts'

// The claim is the record: its name is the instance, and its annotations say which version has written to it.

export function instanceOf(parent: VirtualCluster, observed: ObjectSet): string {
  const restored = parent.metadata.annotations?.[ANNOTATIONS.restored]
  const claims = observed.list(PersistentVolumeClaim).map(({ metadata }) => metadata.name)
  const remedy = `run \`leasehold vcluster restore ${parent.metadata.name} --from ${restored ?? 'CLAIM'}\``
  // An empty database under an old name would have vCluster delete that instance's claims.
  if (restored !== undefined && !claims.includes(restored)) {
    throw new Stall('DataNotFound', `it is to take up the claim ${restored}, which is not linked to it: ${remedy}`)
  }
  if (restored === undefined && claims.length > 1) {
    throw new Stall('DataAmbiguous', `it has the claims ${claims.sort().join(' and ')}; to choose one, ${remedy}`)
  }
  return restored ?? claims[0] ?? newInstance(parent)
}

export const minorOf = (version: string) => Number(version.slice(2))

function noteOn(claim: PersistentVolumeClaim | undefined, key: string): string | undefined {
  const note = claim?.metadata.annotations?.[key] ?? (claim && hold(claim).metadata.annotations?.[key])
  return note && /^1\.[1-9][0-9]$/.test(note) ? note : undefined
}

export function dataVersion(claim: PersistentVolumeClaim | undefined): string | undefined {
  return noteOn(claim, ANNOTATIONS.version)
}

export interface Versions {
  /** The one to run now. */
  next: string
  ready: string | undefined
}

/** Steps towards the wanted version, but only from one that has been ready on this data. `serving` is ready now. */
export function versionsFor(wanted: string, claim: PersistentVolumeClaim | undefined, serving?: string): Versions {
  const reached = dataVersion(claim) ?? wanted
  if (minorOf(wanted) < minorOf(reached)) {
    const detail = `its data has reached ${reached}, and Kubernetes cannot go back to ${wanted}`
    throw new Stall('DowngradeRefused', detail, ['spec', 'version'])
  }
  const ready = serving === reached ? reached : noteOn(claim, ANNOTATIONS.readyVersion)
  const steps = wanted !== reached && (ready ?? reached) === reached
  return { next: steps ? `1.${minorOf(reached) + 1}` : reached, ready }
}

/** An existing claim changes only in our notes on it, and by growing. */
export function dataClaim({ spec }: VirtualCluster, name: string, versions: Versions, stored?: PersistentVolumeClaim) {
  const notes: Record<string, string> = {
    [ANNOTATIONS.version]: versions.next,
    [ANNOTATIONS.spec]: JSON.stringify(spec),
  }
  if (versions.ready) notes[ANNOTATIONS.readyVersion] = versions.ready
  const { size, storageClassName } = spec.storage
  const sized = (storage: typeof size) => ({ requests: { storage: canonicalQuantity(storage) } })
  if (!stored) {
    return build(PersistentVolumeClaim, {
      metadata: { name, annotations: notes },
      spec: { accessModes: ['ReadWriteOnce'], resources: sized(size), ...(storageClassName && { storageClassName }) },
    })
  }
  const claim = hold(stored)
  claim.metadata.annotations = notes
  const present = stored.spec?.resources?.requests?.storage ?? size
  // Notes are written alone, or a growth that is refused would keep them away. Only a bound claim may grow.
  const isNoted = Object.keys(notes).every((key) => stored.metadata.annotations?.[key] === notes[key])
  const grows = isNoted && stored.status?.phase === 'Bound' && compareQuantities(size, present) > 0
  claim.spec = merged(claim.spec ?? {}, { resources: sized(grows ? size : present) })
  return claim
}
