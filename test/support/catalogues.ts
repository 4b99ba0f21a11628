import { standIns, toObjectMaps } from 'leasehold/sdk'
import { clusterAddonHook } from '../../hooks/addon/index.ts'
import type { Offer, Problem, Release } from '../../hooks/addon/resolve/index.ts'

/** Catalogues for the resolver's tests and benchmark. `p0` is always the wanted package. */

const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, index) => make(index))

function catalogueOf(packages: number, versions: number, release: (p: number, v: number) => Release) {
  return new Map<string, Offer>(times(packages, (p) => [`p${p}`, { versions: times(versions, (v) => release(p, v)) }]))
}

/** A seeded whole number below the limit. */
export function dice(seed: number) {
  let state = seed
  return (limit: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return Math.floor((state / 2 ** 32) * limit)
  }
}

const want = { package: 'p0' }
const on = (p: number, version?: string) => ({ package: `p${p}`, version })

/** Four majors of five minors, with patch numbers that differ between packages. */
const numbered = (p: number, v: number) => `${1 + Math.floor(v / 5)}.${v % 5}.${p % 7}`

/** Each package is reached through a tree, and has two more dependencies further down. */
function web(packages: number, versions: number, range: (v: number, roll: (limit: number) => number) => string) {
  const roll = dice(1)
  const below = times(packages, (p) => [2 * p + 1, 2 * p + 2, p + 1 + roll(packages), p + 1 + roll(packages)])
  return catalogueOf(packages, versions, (p, v) => ({
    version: numbered(p, v),
    kubeVersion: `>=1.${25 + (v >> 2)}.0`,
    dependencies: [...new Set(below[p])].filter((q) => q < packages).map((q) => on(q, range(v, roll))),
  }))
}

const atLeast = (v: number, roll: (limit: number) => number) => `>=${1 + roll(1 + Math.floor(v / 5))}.${roll(5)}.0`

export const shapes: Record<string, (packages: number, versions: number) => Problem> = {
  'a web, newest fits': (packages, versions) => ({
    want,
    kubeVersion: 'v1.34.3',
    catalogue: web(packages, versions, atLeast),
  }),
  'a web, a third of the ranges capped': (packages, versions) => ({
    want,
    catalogue: web(packages, versions, (_, roll) => (roll(3) ? `>=1.${roll(5)}.0` : `<${2 + roll(3)}.${roll(5)}.0`)),
  }),
  'a web, no two versions or ranges alike': (packages, versions) => {
    const catalogue = web(packages, versions, (v, roll) => `>=1.0.${roll(1e6)} <${v + 5}`)
    for (const [p, offer] of [...catalogue.values()].entries()) {
      for (const release of offer.versions) release.version = release.version.replace(/\d+$/, String(p))
    }
    return { want, catalogue }
  },
  'a web on an old Kubernetes': (packages, versions) => ({
    want,
    kubeVersion: 'v1.26.0',
    catalogue: web(packages, versions, (v) => `^${1 + Math.floor(v / 5)}.0.0`),
  }),
  'a web, all installed by others': (packages, versions) => {
    const catalogue = web(packages, versions, () => '>=1.0.0')
    const installed = [...catalogue].slice(1).map(([name, offer]) => ({
      package: name,
      release: offer.versions[versions >> 1] as Release,
      holder: `ClusterAddon ${name}`,
    }))
    return { want, catalogue, installed }
  },
  'one package needs all, by API': (packages, versions) => ({
    want,
    catalogue: catalogueOf(packages, versions, (p, v) => ({
      version: numbered(p, v),
      provides: [`p${p}.example.com/v1/Thing`],
      needs: p === 0 ? times(packages - 1, (q) => `p${q + 1}.example.com/v1/Thing`) : [],
    })),
  }),
  'a chain whose end is missing': (packages, versions) => ({
    want,
    catalogue: catalogueOf(packages, versions, (p, v) => ({ version: numbered(p, v), dependencies: [on(p + 1)] })),
  }),
  'a chain in step by major, only the oldest fits': (packages, versions) => ({
    want,
    catalogue: catalogueOf(packages, versions, (p, v) => ({
      version: numbered(p, v),
      dependencies: p + 1 < packages ? [on(p + 1, `^${1 + Math.floor(v / 5)}.0.0`)] : v < 5 ? [] : [on(packages)],
    })),
  }),
  'a chain of exact pins, only the oldest fits': (packages, versions) => ({
    want,
    catalogue: catalogueOf(packages, versions, (p, v) => ({
      version: `${v + 1}.0.0`,
      dependencies: p + 1 < packages ? [on(p + 1, `${v + 1}.0.0`)] : v === 0 ? [] : [on(packages)],
    })),
  }),
}

/** One more package than CRDs, and each version owns one: clause learning needs exponential work to refute it. */
export function pigeonholes(holes: number): Problem {
  const catalogue = catalogueOf(holes + 2, holes, (p, v) =>
    p === 0
      ? { version: `${v + 1}.0.0`, dependencies: times(holes + 1, (q) => on(q + 1)) }
      : { version: `${v + 1}.0.0`, provides: [`example.com/v1/Hole${v}`] },
  )
  return { want, catalogue }
}

const ours = (kind: string, name: string, spec: object) => ({
  apiVersion: 'leasehold.dev/v1alpha1',
  kind,
  metadata: { name, uid: name, generation: 1 },
  spec,
})

/** A sync request for a ClusterAddon of one package, with the problem's catalogue as Packages. */
export function addonRequest({ catalogue }: Problem, name: string) {
  const chart = { repository: 'https://charts.example.com', name: 'chart', digest: `sha256:${'0'.repeat(64)}` }
  const packages = [...catalogue].map(([each, { versions }]) =>
    ours('Package', each, { scope: 'Cluster', versions: versions.map((release) => ({ ...release, chart })) }),
  )
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'leasehold-addons' } }
  return {
    parent: ours('ClusterAddon', name, { package: name, serviceAccount: 'installer' }),
    children: {},
    related: toObjectMaps([...standIns(clusterAddonHook), ...packages, namespace]),
  }
}
