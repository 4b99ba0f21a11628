/** Steps are counted, not time, so that a catalogue gets the same answer on every machine and every sync. */
export const MOST_STEPS = 4_000_000

/** What each kind of work costs, in proportion to its time. Looking at one term of a clause is one step. */
export const COST = { version: 20, range: 60, rangeCharacter: 4, match: 6, entry: 2, clause: 60, term: 6 }

export class OverBudget extends Error {}

export class Budget {
  spent = 0
  readonly most: number

  constructor(most = MOST_STEPS) {
    this.most = most
  }

  spend(steps: number): void {
    this.spent += steps
    if (this.spent > this.most) throw new OverBudget()
  }
}
