import { describe } from 'leasehold/sdk'
import satisfies from 'semver/functions/satisfies.js'
import {
  type AnyAddon,
  dependencyAddon,
  inputsOf,
  type Move,
  Package,
  type PackageVersion,
  releaseOf,
  targetNamespaceOf,
  versionOf,
} from '../../hooks/addon/index.ts'
import { Refusal, superseded } from './refusal.ts'
import { Release } from './release.ts'
import { readNeighbours, type Session } from './session.ts'

/** A move, with the objects that people wrote for it. */
export interface Subject extends Move {
  holder: AnyAddon
  /** The holder is a dependency's add-on that is still to be made. */
  isNew: boolean
  entry: PackageVersion
  release: Release
}

function isNeeded({ package: name, entry }: Subject, all: readonly Subject[]): boolean {
  return all.some((other) => {
    const { dependencies = [], needs = [] } = releaseOf(other.entry)
    return dependencies.some((each) => each.package === name) || needs.some((api) => entry.provides?.includes(api))
  })
}

/** Reads what a task's moves stand for. The task is believed only where the add-ons and Packages bear it out. */
export async function subjectsOf(session: Session, moves: readonly Move[]): Promise<Subject[]> {
  const { client, addon } = session
  const addons = [addon, ...(await readNeighbours(session)).peers]
  const subjects: Subject[] = []
  for (const move of moves) {
    const existing = addons.find(({ metadata }) => metadata.name === move.name)
    const rival = !existing && addons.find(({ spec }) => spec.package === move.package)
    if (rival) throw superseded(`${describe(rival)} now installs ${move.package}`)
    const holder = existing ?? dependencyAddon(addon, move.package)
    const offered = await client.find(Package, { name: holder.spec.package })
    const entry = versionOf(offered, move.version)
    const inRange =
      holder.spec.version === undefined || satisfies(move.version, holder.spec.version, { includePrerelease: true })
    if (
      !offered ||
      !entry ||
      !inRange ||
      inputsOf(holder, entry) !== move.inputs ||
      holder.spec.serviceAccount !== addon.spec.serviceAccount
    ) {
      throw superseded(`${describe(holder)} or its Package has changed`)
    }
    const ref = {
      name: holder.metadata.name,
      namespace: targetNamespaceOf(holder, offered),
      package: holder.spec.package,
    }
    subjects.push({
      ...move,
      ...ref,
      holder,
      isNew: !existing,
      entry,
      release: new Release(session, { ...ref, uid: holder.metadata.uid }),
    })
  }
  const stray = subjects.find((subject) => subject.isNew && !isNeeded(subject, subjects))
  if (stray) throw new Refusal('InvalidTask', `nothing in the plan needs ${stray.package}`)
  return subjects
}
