import { type Budget, COST } from './budget.ts'

// Clause learning over finite sets, after PubGrub. A set of a variable's values is a bigint, one bit a value.

export interface Variable<Fact> {
  all: bigint
  /** The values not yet ruled out. */
  left: bigint
  narrowings: Narrowing<Fact>[]
  terms: Term<Fact>[]
}

export type Values<Fact> = readonly [Variable<Fact>, bigint]

interface Term<Fact> {
  variable: Variable<Fact>
  values: bigint
  clause: Clause<Fact>
}

/** Terms that cannot all hold: because of a fact, or as follows from other clauses. */
export interface Clause<Fact> {
  terms: Term<Fact>[]
  fact: Fact | undefined
  from: Clause<Fact>[]
}

interface Narrowing<Fact> {
  variable: Variable<Fact>
  left: bigint
  level: number
  position: number
  /** A decision has none. */
  cause: Clause<Fact> | undefined
}

export class Clauses<Fact> {
  /** How many decisions stand. */
  level = 0
  readonly #trail: Narrowing<Fact>[] = []
  readonly #budget: Budget

  constructor(budget: Budget) {
    this.#budget = budget
  }

  /** Takes effect when one of its variables is next settled. */
  add(terms: Iterable<Values<Fact>>, fact?: Fact, from: Clause<Fact>[] = []): Clause<Fact> {
    const clause: Clause<Fact> = { terms: [], fact, from }
    for (const [variable, values] of terms) {
      if (values !== variable.all) clause.terms.push({ variable, values, clause })
    }
    for (const term of clause.terms) term.variable.terms.push(term)
    this.#budget.spend(COST.clause + COST.term * clause.terms.length)
    return clause
  }

  decide(variable: Variable<Fact>, value: bigint): void {
    this.level++
    if (variable.left !== value) this.#narrow(variable, value, undefined)
  }

  /** Draws every consequence, undoing the decisions that prove wrong. Returns the facts that clash, if none is left. */
  settle(variable: Variable<Fact>): Fact[] | undefined {
    for (let broken = this.#propagate(variable); broken; ) {
      const { clause, last } = this.#learn(broken)
      if (!last) return factsOf(clause)
      // One level only: the decisions in between were the preferred ones, and would be made again.
      this.#undoTo(last.level - 1)
      this.#apply(clause)
      broken = this.#propagate(last.variable)
    }
    return undefined
  }

  /** The facts that ruled out these values before any decision. */
  whyNot(variable: Variable<Fact>, values: bigint): Fact[] {
    const supposed: Clause<Fact> = { terms: [], fact: undefined, from: [] }
    supposed.terms.push({ variable, values: variable.all ^ values, clause: supposed })
    return factsOf(this.#learn(supposed).clause)
  }

  #narrow(variable: Variable<Fact>, left: bigint, cause: Clause<Fact> | undefined): void {
    const narrowing = { variable, left, level: this.level, position: this.#trail.length, cause }
    variable.left = left
    variable.narrowings.push(narrowing)
    this.#trail.push(narrowing)
    this.#budget.spend(COST.term)
  }

  #undoTo(level: number): void {
    for (let top = this.#trail.at(-1); top && top.level > level; top = this.#trail.at(-1)) {
      const { variable } = top
      this.#trail.pop()
      variable.narrowings.pop()
      variable.left = variable.narrowings.at(-1)?.left ?? variable.all
    }
    this.level = level
  }

  /** Returns a clause whose terms all hold, if it meets one. */
  #propagate(first: Variable<Fact>): Clause<Fact> | undefined {
    let next = this.#trail.length
    for (let variable: Variable<Fact> | undefined = first; variable; variable = this.#trail[next++]?.variable) {
      this.#budget.spend(variable.terms.length)
      // What is ruled out before any decision stays so, and its clauses can never matter again.
      if (this.level === 0) variable.terms = variable.terms.filter(({ clause }) => clause.terms.every(isPossible))
      for (const { values, clause } of variable.terms) {
        if ((variable.left & values) === variable.left && !this.#apply(clause)) return clause
      }
    }
    return undefined
  }

  /** If all terms but one hold, rules that one out. False if all hold. */
  #apply(clause: Clause<Fact>): boolean {
    let open: Term<Fact> | undefined
    for (const term of clause.terms) {
      this.#budget.spend(1)
      const shared = term.variable.left & term.values
      if (shared === term.variable.left) continue
      if (shared === 0n || open) return true
      open = term
    }
    if (open) this.#narrow(open.variable, open.variable.left & ~open.values, clause)
    return open !== undefined
  }

  /** Replaces consequences by their causes until one term is from the latest level. With no term left, all is lost. */
  #learn(broken: Clause<Fact>): { clause: Clause<Fact>; last?: Narrowing<Fact> } {
    const held = new Map<Variable<Fact>, Held<Fact>>()
    for (const { variable, values } of broken.terms) this.#hold(held, variable, values)
    const from = [broken]
    for (;;) {
      this.#budget.spend(held.size)
      const { last, alone } = latest(held.values())
      if (!last?.since.cause || (alone && last.since.level > 0)) {
        const terms = Array.from(held, ([variable, { values }]) => [variable, values] as const)
        return { clause: from.length > 1 ? this.add(terms, undefined, from) : broken, last: last?.since }
      }
      from.push(last.since.cause)
      for (const { variable, values } of last.since.cause.terms) {
        const before = held.get(variable)?.values ?? variable.all
        this.#hold(held, variable, variable === last.since.variable ? before | values : before & values)
      }
    }
  }

  #hold(held: Map<Variable<Fact>, Held<Fact>>, variable: Variable<Fact>, values: bigint): void {
    this.#budget.spend(COST.term + variable.narrowings.length)
    const since = values !== variable.all && variable.narrowings.find(({ left }) => (left & values) === left)
    if (since) held.set(variable, { values, since })
    else held.delete(variable)
  }
}

const isPossible = <Fact>({ variable, values }: Term<Fact>) => (variable.left & values) !== 0n

/** A term, and the narrowing that made it hold. */
interface Held<Fact> {
  values: bigint
  since: Narrowing<Fact>
}

function latest<Fact>(terms: Iterable<Held<Fact>>): { last?: Held<Fact>; alone: boolean } {
  let last: Held<Fact> | undefined
  let alone = true
  for (const term of terms) {
    if (last && term.since.level >= last.since.level) alone = term.since.level > last.since.level
    if (!last || term.since.position > last.since.position) last = term
  }
  return { last, alone }
}

function factsOf<Fact>(clause: Clause<Fact>): Fact[] {
  const reached = new Set([clause])
  for (const { from } of reached) for (const cause of from) reached.add(cause)
  return [...reached].flatMap(({ fact }) => fact ?? [])
}
