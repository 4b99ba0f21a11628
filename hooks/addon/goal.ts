import { describe, digest, isTerminating, Stall } from 'leasehold/sdk'
import { versionOf } from './catalogue.ts'
import { checkSettable, dependencyAddon, inputsOf, settingsOf, sorted } from './inputs.ts'
import { accountOf } from './names.ts'
import { isWaiting, type Neighbours, precedes } from './neighbours.ts'
import type { Package } from './package.ts'
import type { Plan } from './plan.ts'
import type { Move } from './protocol.ts'
import type { Choice } from './resolve/index.ts'
import type { AnyAddon } from './schema.ts'

/** What it takes to get from what is installed to a resolution. */
export interface Goal {
  /** Empty when all is in place. */
  moves: Move[]
  uses: Plan['uses']
  /** The other add-ons that the moves change. */
  changed: AnyAddon[]
  /** A dependency that is on its way by itself, or on its way out. */
  awaited?: AnyAddon
  /** The catalogue has dropped the installed version, and offers nothing to move to. */
  withdrawn?: boolean
  /** Two fingerprints: of the end that is wanted, and of the way there. A plan holds for both. */
  key: string
}

function holderOf(name: string, { peers, above }: Neighbours): AnyAddon | undefined {
  const installs = ({ spec }: AnyAddon) => spec.package === name
  return [...above, ...peers].find((other) => installs(other) && other.status?.installed) ?? peers.find(installs)
}

function newHolder(addon: AnyAddon, name: string, { peers }: Neighbours): AnyAddon {
  const namesake = [addon, ...peers].find(({ metadata }) => metadata.name === name)
  if (!namesake) return dependencyAddon(addon, name)
  throw new Stall(
    'NameTaken',
    `it needs ${name}, whose name ${describe(namesake)} has: make it an add-on of another name`,
  )
}

function standingOf(addon: AnyAddon, holder: AnyAddon, version: string): 'used' | 'awaited' | 'changed' {
  const { installed, target } = holder.status ?? {}
  if (!installed || isTerminating(holder)) return 'awaited'
  if (installed.version === version) return 'used'
  // Of two that can only move together, each would wait for the other.
  const leads = isWaiting(holder) && precedes(addon, holder)
  return target === version && !leads ? 'awaited' : 'changed'
}

function checkUnchanged(addon: AnyAddon, version: string): void {
  const { installed, unsettled } = addon.status ?? {}
  if (!unsettled && [undefined, settingsOf(addon)].includes(installed?.settings)) return
  throw new Stall(
    'VersionWithdrawn',
    `${addon.spec.package} ${version} has left the catalogue, so it can be neither changed nor repaired: choose a version that is offered`,
  )
}

export function goalOf(
  addon: AnyAddon,
  choices: readonly Choice[],
  packages: ReadonlyMap<string, Package>,
  neighbours: Neighbours,
): Goal {
  const goal: Goal = { moves: [], uses: [], changed: [], key: '' }
  const rights: unknown[] = []
  const move = (holder: AnyAddon, { package: name, version }: Choice) => {
    const entry = versionOf(packages.get(name), version)
    if (!entry && holder === addon) {
      checkUnchanged(addon, version)
      goal.withdrawn = true
    }
    if (!entry) return
    if (holder === addon) checkSettable(addon, entry)
    rights.push(entry.rights, entry.provides, entry.chart, entry.settable)
    goal.moves.push({ package: name, version, name: holder.metadata.name, inputs: inputsOf(holder, entry) })
  }
  const meet = (holder: AnyAddon, choice: Choice) => {
    const standing = standingOf(addon, holder, choice.version)
    if (standing === 'awaited') goal.awaited = holder
    if (standing === 'used')
      goal.uses.push({ package: choice.package, version: choice.version, holder: describe(holder) })
    if (standing !== 'changed') return
    goal.changed.push(holder)
    move(holder, choice)
  }
  for (const choice of choices) {
    const holder = choice.package === addon.spec.package ? addon : holderOf(choice.package, neighbours)
    if (holder && holder !== addon) meet(holder, choice)
    else move(holder ?? newHolder(addon, choice.package, neighbours), choice)
  }
  const current = addon.status?.installed?.inputs
  const inPlace = goal.moves.every(({ name, inputs }) => name === addon.metadata.name && inputs === current)
  if (inPlace && !addon.status?.unsettled) goal.moves = []
  const { acceptCrdChanges, timeoutSeconds } = addon.spec
  const own = goal.moves.find(({ name }) => name === addon.metadata.name)
  const versions = choices.map((choice) => [choice.package, choice.version])
  const end = digest([own?.inputs, versions, accountOf(addon), timeoutSeconds])
  goal.key = `${end}-${digest(sorted([goal.moves, goal.uses, rights, current, acceptCrdChanges]))}`
  return goal
}
