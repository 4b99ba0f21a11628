import { posix } from 'node:path'
import { mainOf, type PlacedContainer } from '../../../../hooks/workspace/devfile/components.ts'
import { ATTRIBUTES } from '../../../../hooks/workspace/index.ts'
import { isRecord } from '../../../sdk/validation.ts'
import type { Repository } from '../checkout.ts'
import { repositoryKey } from '../git-url.ts'
import { toLabel } from '../names.ts'
import { chosenImages, type Layout } from '../options.ts'
import { type Part, partsOf } from './read.ts'

// These change a devfile in place, so that its parts keep their origins. What is malformed is left for the hook to name.

const containersOf = (devfile: Part) => partsOf(devfile.components).filter(({ container }) => isRecord(container))
const mainContainer = (devfile: Part) => mainOf(containersOf(devfile) as PlacedContainer[])

function append(devfile: Part, list: string, item: Part): void {
  devfile[list] ??= []
  if (Array.isArray(devfile[list])) devfile[list].push(item)
}

export function setAttribute(devfile: Part, name: string, value: unknown): void {
  devfile.attributes ??= {}
  if (isRecord(devfile.attributes)) devfile.attributes[name] = value
}

export function replaceImages(devfile: Part, images: string[] | undefined): void {
  const containers = containersOf(devfile)
  const names = containers.map(({ name }) => String(name))
  for (const [name, image] of chosenImages(images, mainContainer(devfile)?.name ?? 'dev', names)) {
    const component = containers.find((candidate) => candidate.name === name)
    if (component) (component.container as Part).image = image
    else append(devfile, 'components', { name, container: { image } })
  }
}

function remotesOf({ git }: Part): [name: string, url: string][] {
  const remotes = isRecord(git) && isRecord(git.remotes) ? Object.entries(git.remotes) : []
  return remotes.map(([name, url]) => [name, String(url)])
}

/** The repositories that a devfile clones, in a form that is the same for HTTPS and SSH. */
export function repositoriesOf(devfile: Part): string[] {
  return partsOf(devfile.projects).flatMap((project) => remotesOf(project).map(([, url]) => repositoryKey(url)))
}

/** The project that is this repository, and its remote. One of the same name is the repository that was forked. */
function projectFor(devfile: Part, url: string, name: string): [Part, string] | undefined {
  const projects = partsOf(devfile.projects)
  for (const project of projects) {
    const remote = remotesOf(project).find(([, known]) => repositoryKey(known) === repositoryKey(url))
    if (remote) return [project, remote[0]]
  }
  const namesake = projects.find((project) => project.name === name && remotesOf(project).length > 0)
  return namesake && [namesake, 'origin']
}

/** Has the workspace clone the repository that the devfile came from, at the revision that was asked for. */
export function addRepository(devfile: Part, { url, revision }: Repository, { root, folder }: Layout): void {
  const name = toLabel(root) || 'project'
  const [listed, remote = 'origin'] = projectFor(devfile, url, name) ?? []
  const project = listed ?? { name, clonePath: root === name ? undefined : root }
  if (!listed) append(devfile, 'projects', project)
  const remotes = { ...Object.fromEntries(remotesOf(project)), [remote]: url }
  const written = (project.git as { checkoutFrom?: Part } | undefined)?.checkoutFrom?.revision
  const checkoutFrom = { remote: Object.keys(remotes).length > 1 ? remote : undefined, revision: revision ?? written }
  project.git = { remotes, checkoutFrom: checkoutFrom.remote || checkoutFrom.revision ? checkoutFrom : undefined }
  if (folder === '.' || (devfile.attributes as Part | undefined)?.[ATTRIBUTES.workspaceFolder]) return
  const mapping = String(mainContainer(devfile)?.container.sourceMapping ?? '/projects')
  const clone = String(project.clonePath ?? project.name)
  setAttribute(devfile, ATTRIBUTES.workspaceFolder, posix.join('/', mapping, clone, folder))
}

/** With nothing else to clone, a devfile's only starter project is what its user expects to see. */
export function chooseStarter(devfile: Part, wanted: string | undefined, warn: (text: string) => void): void {
  const starters = partsOf(devfile.starterProjects).map(({ name }) => String(name))
  const settled = partsOf(devfile.projects).length > 0 || (devfile.attributes as Part)?.[ATTRIBUTES.starterProject]
  if (wanted && !starters.includes(wanted)) {
    throw new Error(
      `--starter: the devfile has no starter project "${wanted}"; it has ${starters.join(', ') || 'none'}`,
    )
  }
  const choice = wanted ?? (!settled && starters.length === 1 ? starters[0] : undefined)
  if (choice) setAttribute(devfile, ATTRIBUTES.starterProject, choice)
  else if (!settled && starters.length > 0) warn(`nothing is cloned; choose with --starter: ${starters.join(', ')}`)
}
