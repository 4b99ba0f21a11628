import type SemVer from 'semver/classes/semver.js'
import { type Budget, COST } from './budget.ts'
import type { Variable } from './clauses.ts'
import type { Fact } from './explain.ts'
import { Ranges, spanOf } from './ranges.ts'
import type { Installed, Release, Surroundings } from './types.ts'

/** The value of a package that is not installed. The higher bits are its versions, newest first. */
export const ABSENT = 1n

export interface Candidate {
  release: Release
  parsed: SemVer | null
  bit: bigint
}

type List = 'dependencies' | 'conflicts' | 'needs' | 'provides'
type Listing = Map<string, Map<string | undefined, bigint>>

/** A package as the solver sees it. */
export interface Slot extends Variable<Fact> {
  name: string
  candidates: Candidate[]
  /** Prereleases, and an installed version that is not semver. */
  irregular: Candidate[]
  lists: Partial<Record<List, Listing>>
  kinds: Map<string, bigint> | undefined
  installed: Installed | undefined
  /** The installed version's bit, or none. */
  current: bigint
  barred: string | undefined
}

/** A CRD serves every version of its kind. */
export function kindOf(api: string): string {
  return api.replace(/\/.*\//, '/')
}

export function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key)
  if (!list) lists.set(key, [value])
  else if (list.at(-1) !== value) list.push(value)
}

/** Reads a package only when the search reaches it, so the rest of the catalogue costs nothing and can do no harm. */
export class Slots {
  readonly ranges: Ranges
  /** One for each distinct version among the dependants. */
  readonly dependants = new Map<string, Slot[]>()
  readonly #slots = new Map<string, Slot>()
  readonly #installed: Map<string, Installed>
  readonly #catalogue: Surroundings['catalogue']
  readonly #budget: Budget
  #owners: Map<string, string[]> | undefined

  constructor({ catalogue, installed = [], dependants = [] }: Surroundings, budget: Budget) {
    this.ranges = new Ranges(budget)
    this.#budget = budget
    this.#catalogue = catalogue
    this.#installed = new Map(installed.map((entry) => [entry.package, entry]))
    for (const entry of dependants) {
      const twins = this.dependants.get(entry.package)
      if (twins?.some(({ installed }) => installed?.release.version === entry.release.version)) continue
      append(this.dependants, entry.package, this.#make(entry.package, [], { holder: 'another Addon', ...entry }))
    }
  }

  get(name: string): Slot {
    let slot = this.#slots.get(name)
    if (!slot) {
      const offer = this.#catalogue.get(name)
      slot = this.#make(name, offer?.versions ?? [], this.#installed.get(name), offer?.barred)
      this.#slots.set(name, slot)
    }
    return slot
  }

  /** The versions in a range. Unless `prereleases` is set, one counts only if the range names it or it is installed. */
  within(slot: Slot, text: string | undefined, prereleases = false): bigint {
    const range = this.ranges.range(text)
    if (!range) return 0n
    this.#budget.spend(range.set.length * COST.match * (4 + slot.irregular.length))
    let bits = 0n
    for (const comparators of range.set) {
      const [first, end] = spanOf(slot.candidates, comparators)
      if (first < end) bits |= (2n << BigInt(end)) - (2n << BigInt(first))
    }
    for (const { release, parsed, bit } of slot.irregular) {
      const wide = !parsed || prereleases || bit === slot.current
      bits = (wide ? this.ranges.covers(text, release.version) : range.test(parsed)) ? bits | bit : bits & ~bit
    }
    return bits
  }

  /** The versions that list this entry, with this range if it is a requirement. */
  listing(slot: Slot, list: List, name: string, range?: string): bigint {
    slot.lists[list] ??= this.#index(slot, list)
    return slot.lists[list].get(name)?.get(range) ?? 0n
  }

  #index({ candidates }: Slot, list: List): Listing {
    const listing: Listing = new Map()
    for (const { release, bit } of candidates) {
      const entries = release[list] ?? []
      this.#budget.spend(COST.entry * entries.length)
      for (const entry of entries) {
        const name = typeof entry === 'string' ? entry : entry.package
        const range = typeof entry === 'string' ? undefined : entry.version
        const byRange = listing.get(name)
        if (byRange) byRange.set(range, (byRange.get(range) ?? 0n) | bit)
        else listing.set(name, new Map<string | undefined, bigint>().set(range, bit))
      }
    }
    return listing
  }

  where(slot: Slot, test: (release: Release) => unknown): bigint {
    this.#budget.spend(slot.candidates.length)
    let bits = 0n
    for (const { release, bit } of slot.candidates) if (test(release)) bits |= bit
    return bits
  }

  /** The versions that have the CRD of this API, whichever of its versions they serve. */
  owning(slot: Slot, api: string): bigint {
    if (!slot.kinds) {
      slot.kinds = new Map()
      slot.lists.provides ??= this.#index(slot, 'provides')
      for (const own of slot.lists.provides.keys()) {
        slot.kinds.set(kindOf(own), (slot.kinds.get(kindOf(own)) ?? 0n) | this.listing(slot, 'provides', own))
      }
    }
    this.#budget.spend(COST.match)
    return slot.kinds.get(kindOf(api)) ?? 0n
  }

  /** The packages, by name, of which some version has the CRD of this API. */
  owners(api: string): Slot[] {
    this.#owners ??= this.#indexOwners()
    const names = this.#owners.get(kindOf(api)) ?? []
    this.#budget.spend(COST.match * names.length)
    return names.map((name) => this.get(name))
  }

  #indexOwners(): Map<string, string[]> {
    const owners = new Map<string, string[]>()
    for (const name of [...new Set([...this.#catalogue.keys(), ...this.#installed.keys()])].sort()) {
      const apis = new Set(this.#installed.get(name)?.release.provides)
      for (const { provides = [] } of this.#catalogue.get(name)?.versions ?? []) {
        for (const api of provides) apis.add(api)
      }
      for (const api of apis) append(owners, kindOf(api), name)
    }
    return owners
  }

  #make(name: string, offered: readonly Release[], installed: Installed | undefined, barred?: string): Slot {
    this.#budget.spend(COST.clause + COST.match * offered.length)
    const byVersion = new Map<string, Candidate>()
    const offer = (release: Release, parsed = this.ranges.version(release.version)) => {
      const key = parsed?.version ?? release.version
      if (!byVersion.has(key) && (parsed || release === installed?.release)) {
        byVersion.set(key, { release, parsed, bit: 0n })
      }
      return byVersion.get(key)
    }
    // Another holder runs what it recorded. Our own follows the catalogue's corrections.
    if (installed?.holder) offer(installed.release)
    for (const release of offered) offer(release)
    const current = installed && offer(installed.release)
    const candidates = [...byVersion.values()].sort(newestFirst)
    let bit = ABSENT
    for (const candidate of candidates) candidate.bit = bit <<= 1n
    const all = (bit << 1n) - 1n
    return {
      name,
      candidates,
      irregular: candidates.filter(({ parsed }) => parsed?.prerelease.length !== 0),
      lists: {},
      kinds: undefined,
      installed,
      current: current?.bit ?? 0n,
      barred,
      all,
      left: all,
      narrowings: [],
      terms: [],
    }
  }
}

function newestFirst(a: Candidate, b: Candidate): number {
  if (!a.parsed || !b.parsed) return a.parsed ? -1 : 1
  return b.parsed.compare(a.parsed)
}
