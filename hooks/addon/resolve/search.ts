import type { Budget } from './budget.ts'
import { Clauses } from './clauses.ts'
import type { Fact } from './explain.ts'
import { type Goal, Requirements } from './requirements.ts'
import type { Candidate, Slot, Slots } from './slots.ts'
import type { Surroundings } from './types.ts'

interface Decision {
  slot: Slot
  candidate: Candidate
  goals: Goal[]
  /** Where the agenda stood before it. */
  next: number
  length: number
}

/**
 * Meets goals in the order in which they arise, each with its most preferred version. A version is given up only when
 * it is proved that no solution has it beside the earlier choices, so the first solution found is the preferred one.
 */
export class Search {
  readonly chosen = new Map<Slot, Decision>()
  readonly clauses: Clauses<Fact>
  readonly #requirements: Requirements
  readonly #budget: Budget
  readonly #decisions: Decision[] = []
  readonly #agenda: Goal[] = []
  #next = 0

  constructor(slots: Slots, surroundings: Surroundings, budget: Budget) {
    this.clauses = new Clauses(budget)
    this.#requirements = new Requirements(slots, this.clauses, surroundings, budget)
    this.#budget = budget
  }

  /** Returns the facts that clash, or nothing once `chosen` is a solution. */
  run(wanted: Slot, versions: bigint, held: readonly Slot[]): Fact[] | undefined {
    this.clauses.add([[wanted, wanted.all ^ versions]])
    this.#agenda.push([[wanted, versions]])
    for (const slot of held) this.#agenda.push(this.#requirements.keep(slot))
    let clash: Fact[] | undefined
    for (const slot of [wanted, ...held]) clash ??= this.clauses.settle(slot)
    while (!clash && this.#next < this.#agenda.length) {
      const goal = this.#agenda[this.#next] as Goal
      this.#budget.spend(2 * goal.length)
      if (this.metBy(goal)) this.#next++
      else clash = this.#meet(goal)
    }
    return clash
  }

  metBy(goal: Goal): Slot | undefined {
    return goal.find(([slot, versions]) => this.chosen.has(slot) && slot.left & versions)?.[0]
  }

  #meet(goal: Goal): Fact[] | undefined {
    // A goal with no option left would have broken its clause.
    const [slot, versions] = goal.find(([slot, versions]) => slot.left & versions) as Goal[number]
    const left = slot.left & versions
    const newest = left & -left
    const candidate = slot.candidates.find(({ bit }) => bit === newest) as Candidate
    const goals = this.#requirements.goalsOf(slot, candidate)
    this.#budget.spend(10 + goals.length + (slot.candidates.length >> 2))
    const decision = { slot, candidate, goals, next: this.#next, length: this.#agenda.length }
    this.#decisions.push(decision)
    this.chosen.set(slot, decision)
    for (const further of goals) this.#agenda.push(further)
    this.clauses.decide(slot, newest)
    const clash = this.clauses.settle(slot)
    while (this.#decisions.length > this.clauses.level) {
      const undone = this.#decisions.pop() as Decision
      this.chosen.delete(undone.slot)
      this.#next = undone.next
      this.#agenda.length = undone.length
    }
    return clash
  }
}
