import { type Budget, COST } from './budget.ts'
import type { Clauses, Values } from './clauses.ts'
import type { Fact } from './explain.ts'
import { kubeRelease } from './ranges.ts'
import { ABSENT, type Candidate, kindOf, type Slot, type Slots } from './slots.ts'
import type { Requirement, Surroundings } from './types.ts'

export type Option = readonly [Slot, bigint]

/** Something to be met by one of its options. The first that still can be is taken, at its newest version. */
export type Goal = readonly Option[]

interface Stated {
  versions: bigint
  goal?: Goal
}

/** Turns what a version asks for into clauses, each stated once for all the versions that ask the same. */
export class Requirements {
  readonly #goals = new Map<Candidate, Goal[]>()
  readonly #stated = new Map<Slot, Map<string, Stated>>()
  readonly #slots: Slots
  readonly #clauses: Clauses<Fact>
  readonly #kubeVersion: string | undefined
  readonly #serves: Surroundings['serves']
  readonly #budget: Budget
  #order = 0

  constructor(slots: Slots, clauses: Clauses<Fact>, { kubeVersion, serves }: Surroundings, budget: Budget) {
    this.#budget = budget
    this.#slots = slots
    this.#clauses = clauses
    this.#kubeVersion = kubeVersion && kubeRelease(kubeVersion)
    this.#serves = serves
  }

  /** Another holder's package must stay, within what that holder allows. */
  keep(slot: Slot): Goal {
    const range = slot.installed?.movesWithin
    const allowed = slot.current | (range === undefined ? 0n : this.#slots.within(slot, range))
    const fact: Fact = { kind: 'held', slot, versions: slot.current, range, order: Number.MAX_SAFE_INTEGER }
    this.#clauses.add([[slot, slot.all ^ allowed]], fact)
    return [
      [slot, slot.current],
      [slot, allowed],
    ]
  }

  goalsOf(slot: Slot, candidate: Candidate): Goal[] {
    let goals = this.#goals.get(candidate)
    if (!goals) {
      goals = this.#usable(slot, candidate) ? this.#stateAll(slot, candidate) : []
      this.#goals.set(candidate, goals)
    }
    return goals
  }

  #usable(slot: Slot, { release, bit }: Candidate): boolean {
    if (bit === excused(slot)) return true
    if (slot.barred && bit !== slot.current) {
      return this.#forbid(slot, slot.all ^ ABSENT ^ slot.current, { kind: 'barred' })
    }
    const { kubeVersion: range } = release
    if (this.#kubeVersion && !this.#slots.ranges.covers(range, this.#kubeVersion)) {
      const versions = this.#slots.where(slot, (other) => other.kubeVersion === range) & ~excused(slot)
      return this.#forbid(slot, versions, { kind: 'kubernetes', subject: this.#kubeVersion, range })
    }
    const isUnreadable = ({ version }: Requirement) => !this.#slots.ranges.range(version)
    const unreadable = release.dependencies?.find(isUnreadable) ?? release.conflicts?.find(isUnreadable)
    if (!unreadable) return true
    return this.#forbid(slot, bit, { kind: 'unreadable', subject: unreadable.package, range: unreadable.version })
  }

  #stateAll(slot: Slot, { release, bit }: Candidate): Goal[] {
    const { dependencies = [], needs = [], conflicts = [], provides = [] } = release
    const goals: Goal[] = []
    const known = this.#stated.get(slot) ?? new Map<string, Stated>()
    this.#stated.set(slot, known)
    const once = (key: string, state: () => Stated) => {
      this.#budget.spend(COST.term)
      const stated = known.get(key) ?? state()
      known.set(key, stated)
      if (stated.goal && stated.versions & bit) goals.push(stated.goal)
    }
    for (const one of dependencies) once(`on ${one.package} ${one.version}`, () => this.#depend(slot, one))
    for (const api of needs) if (!this.#serves?.(api)) once(`needs ${api}`, () => this.#need(slot, api))
    for (const one of conflicts) once(`not ${one.package} ${one.version}`, () => this.#conflict(slot, one))
    for (const api of provides) once(`owns ${kindOf(api)}`, () => this.#own(slot, api))
    return goals
  }

  #depend(slot: Slot, requirement: Requirement) {
    const { package: subject, version: range } = requirement
    const target = this.#slots.get(subject)
    const matching = this.#slots.within(target, range)
    const asking = this.#slots.listing(slot, 'dependencies', subject, range)
    const versions = matching & target.current ? asking : asking & ~excused(slot)
    const lack = matching ? undefined : lackOf(target)
    this.#forbid(slot, versions, { kind: 'dependency', subject, range, lack }, [[target, target.all ^ matching]])
    const goal: Goal = [
      [target, matching & target.current],
      [target, matching],
    ]
    return { versions, goal }
  }

  #need(slot: Slot, api: string) {
    const providers = this.#slots
      .owners(api)
      .map((owner): Option => [owner, this.#slots.listing(owner, 'provides', api)])
      .filter(([, bits]) => bits)
    const asking = this.#slots.listing(slot, 'needs', api)
    const versions = providers.some(([owner, bits]) => bits & owner.current) ? asking : asking & ~excused(slot)
    const lack = providers.length > 0 ? undefined : 'which no package provides'
    const without = providers.map(([owner, bits]): Option => [owner, owner.all ^ bits])
    this.#forbid(slot, versions, { kind: 'need', subject: api, lack }, without)
    const goal: Goal = [
      ...providers.map(([owner, bits]): Option => [owner, bits & owner.current]),
      ...providers.map(([owner, bits]): Option => [owner, bits & this.#slots.within(owner, undefined)]),
      ...providers,
    ]
    return { versions, goal }
  }

  #conflict(slot: Slot, requirement: Requirement) {
    const { package: subject, version: range } = requirement
    const versions = this.#slots.listing(slot, 'conflicts', subject, range)
    if (subject === slot.name) return { versions }
    // Namespaces cannot see each other's add-ons.
    const elsewhere = this.#slots.dependants.get(slot.name)?.includes(slot) ? [] : this.#slots.dependants.get(subject)
    for (const target of [this.#slots.get(subject), ...(elsewhere ?? [])]) {
      const matching = this.#slots.within(target, range, true)
      const bound = matching & target.current ? versions & ~excused(slot) : versions
      this.#forbid(slot, bound, { kind: 'conflict', subject, range }, [[target, matching]])
    }
    return { versions }
  }

  #own(slot: Slot, api: string) {
    const kind = kindOf(api)
    const rivals = this.#slots.owners(api).filter((owner) => owner.name !== slot.name)
    const versions = this.#slots.owning(slot, api)
    for (const rival of rivals) {
      const theirs = this.#slots.owning(rival, api)
      const about = { kind: 'crd', subject: kind, rival: rival.name } as const
      this.#forbid(slot, versions & ~excused(slot), about, [[rival, theirs]])
      this.#forbid(slot, versions & excused(slot), about, [[rival, theirs & ~excused(rival)]])
    }
    return { versions }
  }

  /** These versions cannot stand together with all of `others`. */
  #forbid(slot: Slot, versions: bigint, about: Omit<Fact, 'slot' | 'versions' | 'order'>, others: Option[] = []) {
    const own: [Slot, bigint] = [slot, versions]
    const terms: Values<Fact>[] = [own]
    for (const other of others) {
      if (other[0] === slot) own[1] &= other[1]
      else terms.push(other)
    }
    if (terms.every((term) => term[1] !== 0n)) {
      const { kind, subject, range, rival, lack } = about
      this.#clauses.add(terms, { kind, slot, versions, order: this.#order++, subject, range, rival, lack })
    }
    return false
  }
}

/** Another holder's installed version is not held to what it already fails, or one bad Addon would block the rest. */
function excused(slot: Slot): bigint {
  return slot.installed?.holder ? slot.current : 0n
}

export function lackOf({ candidates }: Slot): string {
  const newest = candidates[0]?.release.version
  return newest ? `which no version matches (the newest is ${newest})` : 'which is not in the catalogue'
}
