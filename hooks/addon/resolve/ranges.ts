import type Comparator from 'semver/classes/comparator.js'
import Range from 'semver/classes/range.js'
import type SemVer from 'semver/classes/semver.js'
import coerce from 'semver/functions/coerce.js'
import parse from 'semver/functions/parse.js'
import { Budget, COST } from './budget.ts'

const WITH_PRERELEASES = { includePrerelease: true }

/** `v1.34.3-eks-113cf36` is a release of 1.34.3, though semver reads it as a prerelease. */
export function kubeRelease(version: string): string | undefined {
  return coerce(version)?.version
}

type NewestFirst = readonly { parsed: SemVer | null }[]

/** How many versions are newer than a bound, or with `least` 0 at least as new. */
function newerThan(versions: NewestFirst, bound: SemVer, least: 0 | 1): number {
  let low = 0
  for (let high = versions.length; low < high; ) {
    const middle = (low + high) >> 1
    if ((versions[middle]?.parsed?.compare(bound) ?? -1) >= least) low = middle + 1
    else high = middle
  }
  return low
}

/** Where the versions that pass all comparators begin and end. */
export function spanOf(versions: NewestFirst, comparators: readonly Comparator[]): [number, number] {
  let first = 0
  let end = versions.length
  for (const { operator, semver: bound, value } of comparators) {
    if (value === '') continue
    if (operator[0] !== '>') first = Math.max(first, newerThan(versions, bound, operator === '<' ? 0 : 1))
    if (operator[0] !== '<') end = Math.min(end, newerThan(versions, bound, operator === '>' ? 1 : 0))
  }
  return [first, end]
}

/** Parses each version and range once. What cannot be read is null. */
export class Ranges {
  readonly #versions = new Map<string, SemVer | null>()
  readonly #strict = new Map<string, Range | null>()
  readonly #wide = new Map<string, Range | null>()
  readonly #budget: Budget

  constructor(budget = new Budget(Number.POSITIVE_INFINITY)) {
    this.#budget = budget
  }

  version(text: string): SemVer | null {
    let version = this.#versions.get(text)
    if (version === undefined) {
      this.#budget.spend(COST.version)
      version = parse(text)
      this.#versions.set(text, version)
    }
    return version
  }

  range(text = '*', prereleases = false): Range | null {
    const known = prereleases ? this.#wide : this.#strict
    let range = known.get(text)
    if (range === undefined) {
      this.#budget.spend(COST.range + COST.rangeCharacter * text.length)
      try {
        range = new Range(text, prereleases ? WITH_PRERELEASES : undefined)
      } catch {
        range = null
      }
      known.set(text, range)
    }
    return range
  }

  /** Counts prereleases, which is right for what is already there: only a choice avoids them. */
  covers(range: string | undefined, version: string): boolean {
    if (range === undefined) return true
    const parsed = this.version(version)
    return parsed !== null && (this.range(range, parsed.prerelease.length > 0)?.test(parsed) ?? false)
  }
}
