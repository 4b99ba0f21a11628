import { readProjects } from '../../../hooks/workspace/devfile/projects.ts'
import { readDevfile } from '../../../hooks/workspace/devfile/read.ts'
import { trashedSpec, type Workspace } from '../../../hooks/workspace/index.ts'
import { repositoriesOf as recordOf, repositoriesIn } from '../../../hooks/workspace/repositories.ts'
import { type KubeObject, listSome, Stall } from '../../sdk/index.ts'
import { repositoriesOf } from '../source/devfile/adapt.ts'

/** The repository in each project folder. */
type Holdings = Record<string, string>

export function heldBySpec(spec: Workspace['spec'] | undefined): Holdings {
  const devfile = spec?.devfile ?? {}
  try {
    return repositoriesIn(readProjects(readDevfile(devfile, [])))
  } catch (error) {
    if (!(error instanceof Stall)) throw error
    // A devfile with a mistake has no folders that we could tell.
    return Object.fromEntries(repositoriesOf(devfile).entries())
  }
}

/** The hook's record outlasts any kind of deletion. Only `leasehold delete` leaves the spec. */
export function heldByClaim(claim: KubeObject): Holdings {
  return recordOf(claim) ?? heldBySpec(trashedSpec(claim))
}

/** Two repositories often share a name, and the second must not get the first one's files. */
export function refuseNamesake(wanted: Workspace, held: Holdings, whose: string): void {
  const folders = heldBySpec(wanted.spec)
  const keys = [...Object.values(folders), ...repositoriesOf(wanted.spec.devfile)]
  const own = new Set(keys.map((key) => key.toLowerCase()))
  const others = Object.entries(held).filter(([, key]) => !own.has(key.toLowerCase()))
  // Both may list one library, so it is not enough that they have a repository in common.
  const unrelated = others.length === Object.keys(held).length
  const inTheWay = others.filter(([folder]) => unrelated || Object.hasOwn(folders, folder)).map(([, key]) => key)
  if (inTheWay.length === 0) return
  const { name } = wanted.metadata
  throw new Error(`${whose} "${name}" holds ${listSome(inTheWay)}. Choose a name with --name; --name ${name} reuses it`)
}

/** Teammates open the same repository, and the second must not land in the first one's work. */
export function refuseAnothers(wanted: Workspace, spec: Workspace['spec'] | undefined, whose: string): void {
  const [{ name }, { owner }] = [wanted.metadata, wanted.spec]
  if (!owner || !spec?.owner || spec.owner === owner) return
  throw new Error(`${whose} "${name}" belongs to ${spec.owner}. Choose a name with --name; --name ${name} reuses it`)
}
