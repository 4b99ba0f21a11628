import semver from 'semver'
import type { Installed, Problem, Release, Requirement } from '../../hooks/addon/resolve/index.ts'

// The rules of docs/packages.md, applied to every combination of versions. It shares no code with the resolver.

export type World = Map<string, Release>

const fits = (release: Release | undefined, range?: string) =>
  release !== undefined && semver.satisfies(release.version, range ?? '*')
const has = (world: World, wish: Requirement) => fits(world.get(wish.package), wish.version)
const provided = (world: World, api: string) => [...world.values()].some(({ provides }) => provides?.includes(api))
const crds = (release: Release) => (release.provides ?? []).map((api) => api.split('/').toSpliced(1, 1).join())

export function bruteForce(problem: Problem): World | undefined {
  const { catalogue, want, installed = [], dependants = [], kubeVersion, serves } = problem
  const today: World = new Map(installed.map((entry) => [entry.package, entry.release]))
  const entryOf = (name: string) => installed.find((entry) => entry.package === name)
  const isCurrent = (name: string, release: Release) => today.get(name)?.version === release.version
  const stays = (name: string, release: Release) => Boolean(entryOf(name)?.holder) && isCurrent(name, release)

  function options(name: string): (Release | undefined)[] {
    const [entry, offer] = [entryOf(name), catalogue.get(name)]
    const fresh = offer?.barred ? [] : (offer?.versions ?? []).filter((release) => !isCurrent(name, release))
    if (!entry?.holder) return [undefined, ...(entry ? [entry.release] : []), ...fresh]
    return [entry.release, ...fresh.filter((release) => entry.movesWithin && fits(release, entry.movesWithin))]
  }

  /** What a version is held to. One that stays with another holder is spared what it fails today. */
  function duties(name: string, release: Release, spared: boolean) {
    return {
      dependencies: (release.dependencies ?? []).filter((wish) => !spared || has(today, wish)),
      needs: (release.needs ?? []).filter((api) => !serves?.(api) && (!spared || provided(today, api))),
      conflicts: (release.conflicts ?? []).filter((wish) => wish.package !== name && (!spared || !has(today, wish))),
    }
  }

  function content(world: World, name: string, release: Release, spared: boolean): boolean {
    const { dependencies, needs, conflicts } = duties(name, release, spared)
    return (
      dependencies.every((wish) => has(world, wish)) &&
      needs.every((api) => provided(world, api)) &&
      !conflicts.some((wish) => has(world, wish))
    )
  }

  function sound(world: World, name: string, release: Release): boolean {
    const spared = stays(name, release)
    if (!spared && kubeVersion && !semver.satisfies(kubeVersion, release.kubeVersion ?? '*')) return false
    const disturbs = ({ package: other, release: theirs }: Installed) =>
      release.conflicts?.some(
        (wish) => wish.package === other && fits(theirs, wish.version) && other !== name && !spared,
      )
    const shares = ([other, theirs]: [string, Release]) =>
      other !== name && !(spared && stays(other, theirs)) && crds(theirs).some((crd) => crds(release).includes(crd))
    return content(world, name, release, spared) && !dependants.some(disturbs) && ![...world].some(shares)
  }

  const names = [...new Set([...catalogue.keys(), ...today.keys()])].sort()
  let worlds: World[] = [new Map()]
  for (const name of names) {
    const choices = options(name)
    worlds = worlds.flatMap((world) => choices.map((release) => (release ? new Map(world).set(name, release) : world)))
  }
  worlds = worlds.filter(
    (world) =>
      has(world, want) &&
      [...world].every(([name, release]) => sound(world, name, release)) &&
      dependants.every((entry) => content(world, entry.package, entry.release, true)),
  )
  if (worlds.length === 0) return undefined

  const best: World = new Map()
  const queue: (() => void)[] = []
  const follow = (name: string, release: Release, spared: boolean) => {
    const { dependencies, needs } = duties(name, release, spared)
    for (const wish of dependencies) queue.push(() => pick([wish.package], (other) => fits(other, wish.version)))
    for (const api of needs) queue.push(() => pick(names, (other) => other.provides?.includes(api)))
  }
  /** Of what the remaining solutions have: the installed, then the first by name, then the newest. */
  function pick(among: string[], suits: (release: Release) => unknown, installedFirst = true) {
    if (among.some((name) => best.has(name) && suits(best.get(name) as Release))) return
    const rank = ([name, release]: [string, Release]) => Number(!(installedFirst && isCurrent(name, release)))
    const [name, release] = worlds
      .flatMap((world) => [...world].filter(([name, release]) => among.includes(name) && suits(release)))
      .sort(
        (a, b) => rank(a) - rank(b) || a[0].localeCompare(b[0]) || semver.rcompare(a[1].version, b[1].version),
      )[0] as [string, Release]
    best.set(name, release)
    worlds = worlds.filter((world) => world.get(name) === release)
    follow(name, release, stays(name, release))
  }
  queue.push(() => pick([want.package], () => true, false))
  for (const name of names) if (entryOf(name)?.holder) queue.push(() => pick([name], () => true))
  for (const entry of dependants) queue.push(() => follow(entry.package, entry.release, true))
  for (const step of queue) step()
  return best
}
