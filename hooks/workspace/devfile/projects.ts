import { posix } from 'node:path'
import type { FieldPath } from 'leasehold/sdk'
import type { Project } from '../layout.ts'
import { invalid, onceEach, typeOf } from './faults.ts'
import { ATTRIBUTES, type Devfile, type DevfileProject } from './schema.ts'

export function relativePath(given: string, at: FieldPath): string {
  const path = posix.normalize(given).replace(/\/$/, '')
  if (/^(\/|\.\.(\/|$)|$)/.test(path)) throw invalid(`must be a relative path that stays inside, not "${given}"`, at)
  return path
}

function gitSource(git: NonNullable<DevfileProject['git']>, at: FieldPath): Pick<Project, 'remotes' | 'revision'> {
  const names = Object.keys(git.remotes).sort()
  const { remote = names.length === 1 ? names[0] : undefined, revision } = git.checkoutFrom ?? {}
  if (names.length === 0) throw invalid('needs at least one remote', [...at, 'remotes'])
  if (remote === undefined || !names.includes(remote)) {
    throw invalid(`must name one of the remotes: ${names.join(', ')}`, [...at, 'checkoutFrom', 'remote'])
  }
  if (String(revision).startsWith('-')) throw invalid('cannot start with a hyphen', [...at, 'checkoutFrom', 'revision'])
  const remotes = [remote, ...names.filter((name) => name !== remote)].map((name): [string, string] => [
    name,
    git.remotes[name] as string,
  ])
  return { remotes, revision: revision === undefined || revision === '' ? undefined : String(revision) }
}

function readProject(project: DevfileProject, at: FieldPath): Project {
  const type = typeOf(project, ['git', 'github', 'zip'], at)
  const git = project.git ?? project.github
  const subDir = project.subDir ?? project.attributes?.subDir
  const path = relativePath(project.clonePath || project.name, [...at, 'clonePath'])
  if (path === '.') throw invalid('must name a folder below the projects root', [...at, 'clonePath'])
  return {
    path,
    ...(git ? gitSource(git, [...at, type]) : { zip: project.zip?.location }),
    sparse: project.sparseCheckoutDirs ?? project.attributes?.sparseCheckout?.split(/\s+/).filter(Boolean),
    subDir: subDir ? relativePath(subDir.replace(/^\/+/, './'), [...at, 'subDir']) : undefined,
  }
}

/** The projects to fetch. The first is the one that PROJECT_SOURCE names. */
export function readProjects(devfile: Devfile): Project[] {
  const starter = devfile.attributes?.[ATTRIBUTES.starterProject]
  const starters = devfile.starterProjects?.map(({ name }) => name) ?? []
  if (starter !== undefined && !starters.includes(starter)) {
    throw invalid(`must name a starter project: ${starters.join(', ')}`, ['attributes', ATTRIBUTES.starterProject])
  }
  const [claimName, claimPath] = [onceEach('the name'), onceEach('the folder')]
  const projects: Project[] = []
  for (const field of ['projects', 'starterProjects', 'dependentProjects'] as const) {
    for (const [index, given] of (devfile[field] ?? []).entries()) {
      if (field === 'starterProjects' && given.name !== starter) continue
      const project = readProject(given, [field, index])
      claimName(given.name, [field, index, 'name'])
      claimPath(project.path, [field, index, 'clonePath'])
      projects.push(project)
    }
  }
  return projects
}
