import { dirname, resolve, sep } from 'node:path'
import type { SourceDocument } from '../files/index.ts'
import { type Findings, placeOf, valueAt } from './findings.ts'

/** A kustomization that no other includes. */
export interface Root {
  file: string
  documents: SourceDocument[]
}

/** What one cluster would get. */
export interface Cluster {
  /** The folder of a kustomization that only it has, where the repository holds several clusters. */
  name?: string
  documents: SourceDocument[]
}

function identityOf({ value }: SourceDocument): string {
  return [['kind'], ['metadata', 'namespace'], ['metadata', 'name']].map((path) => valueAt(value, path)).join(' ')
}

/** How many folder names two paths share: `tiers/prod` belongs with `tenants/prod`, as `prod/tiers` with `prod/tenants`. */
function nearestFirst(roots: readonly Root[], seed: Root): Root[] {
  const stepsOf = ({ file }: Root) => resolve(dirname(file)).split(sep)
  const steps = new Set(stepsOf(seed))
  const shared = new Map(roots.map((root) => [root, stepsOf(root).filter((step) => steps.has(step)).length]))
  return [seed, ...roots.filter((root) => root !== seed).sort((a, b) => Number(shared.get(b)) - Number(shared.get(a)))]
}

function gather(roots: readonly Root[], isOurs: (document: SourceDocument) => boolean, findings: Findings): Root[] {
  const defined = new Map<string, SourceDocument>()
  return roots.filter((root) => {
    const ours = root.documents.filter(isOurs)
    const again = ours.find((document) => defined.has(identityOf(document)))
    const first = again && (defined.get(identityOf(again)) as SourceDocument)
    if (!again || !first) {
      for (const document of ours) defined.set(identityOf(document), document)
      return true
    }
    // Overlays of one base need no remark. Two copies may be a mistake.
    if (again.file > first.file) {
      const detail = `also defined at ${placeOf(first)}, so the two kustomizations are taken for different clusters`
      findings.at('warning', again, 'SeveralClusters', detail)
    }
    return false
  })
}

/**
 * Kustomizations that define the same object, as the overlays of one base do, cannot be for one cluster. Each of those
 * is joined by its nearest others, and by the files that no kustomization reads.
 */
export function clustersOf(
  roots: readonly Root[],
  loose: readonly SourceDocument[],
  isOurs: (document: SourceDocument) => boolean,
  findings: Findings,
): Cluster[] {
  const placed = new Set<Root>()
  const clusters: Cluster[] = []
  for (const seed of roots) {
    if (placed.has(seed)) continue
    const members = gather(nearestFirst(roots, seed), isOurs, findings)
    for (const member of members) placed.add(member)
    clusters.push({ name: dirname(seed.file), documents: [...loose, ...members.flatMap((root) => root.documents)] })
  }
  return clusters.length > 1 ? clusters : [{ documents: clusters[0]?.documents ?? [...loose] }]
}
