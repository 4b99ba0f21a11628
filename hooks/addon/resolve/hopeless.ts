import { digest } from 'leasehold/sdk'
import type { Installed, Problem } from './types.ts'

// A stalled Addon is synced again whenever a neighbour changes, and a thousand tenants may have the same one. The answer
// would be the same each time, so the server spends the whole budget on it only once.

const MOST_REMEMBERED = 256

/** The wanted package of each problem that ran out of steps, by its fingerprint. */
const hopeless = new Map<string, string>()

function fingerprint({
  catalogue,
  want,
  installed = [],
  dependants = [],
  kubeVersion,
  serves,
  budget,
}: Problem): string {
  const offers = [...catalogue.keys()].sort().map((name) => [name, catalogue.get(name)])
  const nameless = ({ package: name, release, holder, movesWithin }: Installed) => [name, release, !holder, movesWithin]
  const releases = [
    ...[...catalogue.values()].flatMap(({ versions }) => versions),
    ...[...installed, ...dependants].map(({ release }) => release),
  ]
  const served = [...new Set(releases.flatMap(({ needs = [] }) => needs))].filter((api) => serves?.(api)).sort()
  return digest([offers, want, installed.map(nameless), dependants.map(nameless), kubeVersion, served, budget], 64)
}

export function isHopeless(problem: Problem): boolean {
  return [...hopeless.values()].includes(problem.want.package) && hopeless.has(fingerprint(problem))
}

export function noteHopeless(problem: Problem): void {
  hopeless.set(fingerprint(problem), problem.want.package)
  const [oldest] = hopeless.keys()
  if (oldest && hopeless.size > MOST_REMEMBERED) hopeless.delete(oldest)
}
