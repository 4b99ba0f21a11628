import { Budget, OverBudget } from './budget.ts'
import { explain } from './explain.ts'
import { isHopeless, noteHopeless } from './hopeless.ts'
import { lackOf } from './requirements.ts'
import { Search } from './search.ts'
import { type Slot, Slots } from './slots.ts'
import type { Choice, Problem, Resolution } from './types.ts'

/** Chooses the newest wanted version that can work, and for all else what is installed, or failing that the newest. */
export function resolve(problem: Problem): Resolution {
  const budget = new Budget(problem.budget)
  const wish = [problem.want.package, problem.want.version].filter(Boolean).join(' ')
  const message = `resolving ${wish} takes more than ${budget.most} steps: narrow its range, or those in the catalogue`
  const tooComplex: Resolution = { solved: false, reason: 'TooComplex', message, steps: budget.most }
  if (isHopeless(problem)) return tooComplex
  try {
    const outcome = solve(problem, wish, budget)
    if (typeof outcome !== 'string') return { solved: true, ...outcome, steps: budget.spent }
    return { solved: false, reason: 'Unsatisfiable', message: outcome, steps: budget.spent }
  } catch (error) {
    if (!(error instanceof OverBudget)) throw error
    noteHopeless(problem)
    return tooComplex
  }
}

function solve(problem: Problem, wish: string, budget: Budget): string | { choices: Choice[]; heldBack?: string } {
  const { want, installed = [] } = problem
  const slots = new Slots(problem, budget)
  if (!slots.ranges.range(want.version)) return `"${want.version}" is not a semver range, such as ^1.2.0`
  const wanted = slots.get(want.package)
  const versions = slots.within(wanted, want.version)
  if (!versions) return `the Addon asks for ${wish}, ${lackOf(wanted)}`

  const neighbours = installed.flatMap((entry) => (entry.holder ? entry.package : [])).sort()
  const held = [...neighbours.map((name) => slots.get(name)), ...[...slots.dependants.values()].flat()]
  const search = new Search(slots, problem, budget)
  const clash = search.run(wanted, versions, held)
  if (clash) return `${wish} cannot be installed: ${explain(clash)}`

  const choices = inOrder(search)
  const newest = wanted.candidates.find(({ bit }) => bit & versions)
  if (!newest || newest.bit === wanted.left) return { choices }
  const why = explain(search.clauses.whyNot(wanted, newest.bit))
  return { choices, heldBack: `${want.package} ${newest.release.version} is held back: ${why}` }
}

/** Dependencies first. It walks with a stack of its own, since a chain can be as long as the catalogue. */
function inOrder(search: Search): Choice[] {
  const choices: Choice[] = []
  const seen = new Set<Slot>()
  const enter = (slot: Slot) => {
    seen.add(slot)
    const { candidate, goals = [] } = search.chosen.get(slot) ?? {}
    const uses = [...new Set(goals.map((goal) => search.metBy(goal) as Slot))].filter((used) => used !== slot)
    return { slot, version: candidate?.release.version as string, uses, next: 0 }
  }
  const [wanted] = search.chosen.keys()
  for (const start of search.chosen.keys()) {
    const bystander = start !== wanted && start.installed?.holder && start.left === start.current
    const stack = seen.has(start) || bystander ? [] : [enter(start)]
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const used = top.uses[top.next++]
      if (!used) choices.push(choiceOf(stack.pop() as typeof top))
      else if (!seen.has(used)) stack.push(enter(used))
    }
  }
  return choices
}

function choiceOf({ slot, version, uses }: { slot: Slot; version: string; uses: Slot[] }): Choice {
  const choice: Choice = { package: slot.name, version, uses: uses.map(({ name }) => name) }
  if (slot.installed) choice.from = slot.installed.release.version
  if (slot.installed?.holder) choice.holder = slot.installed.holder
  return choice
}
