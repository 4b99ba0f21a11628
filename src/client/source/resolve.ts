import { existsSync, statSync } from 'node:fs'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, posix } from 'node:path'
import { FileError } from '../../files/index.ts'
import { type Repository, repositoryOf } from './checkout.ts'
import { findConfig, isConventional, nameInFile, projectFolderOf, toDevfile, withoutRepeats } from './config.ts'
import { addRepository, chooseStarter } from './devfile/adapt.ts'
import type { Part } from './devfile/read.ts'
import { isTracked } from './folder-git.ts'
import { checkRevision, remoteTree } from './git-tree.ts'
import { type GitAddress, hasScheme, parseGitAddress, repositoryName } from './git-url.ts'
import { localProject } from './local.ts'
import { workspaceName } from './names.ts'
import type { ConversionOptions } from './options.ts'
import { refusePrivate } from './private-files.ts'
import { pathFrom, type ReadOptions, readTreeFile, type Tree, type TreeFile, toPosix } from './tree.ts'

export interface SourceOptions extends ConversionOptions {
  /** A configuration file to use: one of the project's, else one on this machine. False uses none. */
  config?: string | false
  revision?: string
  starter?: string
  /** Hears of each step that may take a while. */
  onStep?(text: string): void
}

export interface ResolvedSource {
  /** A name for the Workspace. */
  name: string
  /** Its parts remember where they were written; see `blame`. */
  devfile: Part
  /** The file that it was made from, as messages name it. */
  file?: string
}

interface Found {
  file?: TreeFile
  repository?: Repository
  /** The name of the project's root folder. Undefined for a file that describes no project. */
  root?: string
  folder: string
}

/** A file on the web, as against a repository: it has a file's ending, or is a devfile registry's. */
const WEB_FILE = /\.(?:ya?ml|jsonc?)$|^\/devfiles\//i

export const openWeb = async (url: URL) => (await import('./web-tree.ts')).onTheWeb(url)

async function requireFile(tree: Tree, path: string, options?: ReadOptions): Promise<TreeFile> {
  const file = await readTreeFile(tree, path, options)
  if (!file) throw new FileError(tree.label(path), 'was not found')
  return file
}

function localFile(path: string): Promise<TreeFile> {
  const project = localProject(projectFolderOf(toPosix(path)))
  return requireFile(project.tree, project.pathOf(path), { anywhere: true })
}

async function configIn(tree: Tree, folder: string, { config }: SourceOptions): Promise<TreeFile | undefined> {
  if (config === false) return undefined
  if (config === undefined) return findConfig(tree, folder)
  if (isLocalConfig(config)) return localFile(config)
  const path = pathFrom(folder, config)
  return (await readTreeFile(tree, path)) ?? (existsSync(config) ? localFile(config) : requireFile(tree, path))
}

function isLocalConfig(config: string): boolean {
  return /^(?:\.{0,2}[\\/]|[A-Za-z]:)/.test(config) && existsSync(config)
}

async function fromRemote(address: GitAddress, scratch: string, options: SourceOptions): Promise<Found> {
  const { url, fetchUrl } = address
  if (/:[^/@]+@/.test(fetchUrl.slice(8))) {
    options.warn(
      'the credentials in the address are not stored; give the workspace its own with `leasehold profile set`',
    )
  }
  const root = repositoryName(url) || 'project'
  const asked = { ...address, revision: options.revision ?? address.revision }
  const { config } = options
  if (!address.revisionAndPath && (config === false || (config && isLocalConfig(config)))) {
    const file = config ? await localFile(config) : undefined
    return { file, repository: { url, revision: asked.revision }, root, folder: address.path || '.' }
  }
  options.onStep?.(`Reading ${url}`)
  const { tree, revision, path } = await remoteTree(asked, scratch)
  return atPath(tree, path, options, { repository: { url, revision }, root })
}

/** What a web page's address points to in a repository. */
async function atPath(tree: Tree, path: string, options: SourceOptions, known: Partial<Found>): Promise<Found> {
  if (path === '.' || (await tree.list(path)).length > 0) {
    return inFolder(tree, path.replace(/(?:^|\/)\.devcontainer$/, '') || '.', options, known)
  }
  if (!(await tree.read(path))) throw new FileError(tree.label(path), 'was not found')
  const isConfig = options.config === undefined && (isConventional(path) || /devfile.*\.ya?ml$/.test(path))
  // Any other file only shows where its reader happened to be.
  if (!isConfig) return inFolder(tree, '.', options, known)
  return { ...known, file: await requireFile(tree, path), folder: projectFolderOf(path) }
}

/** A folder with no configuration of its own is worked on as part of the whole repository, if that has one. */
async function inFolder(tree: Tree, folder: string, options: SourceOptions, known: Partial<Found>): Promise<Found> {
  const file = await configIn(tree, folder, options)
  const outer = file || folder === '.' ? undefined : await configIn(tree, '.', options)
  return { ...known, file: file ?? outer, folder: outer ? '.' : folder }
}

async function fromDisk(source: string, options: SourceOptions): Promise<Found> {
  const isFolder = statSync(source).isDirectory()
  if (!isFolder && !isConventional(toPosix(source))) return { file: await localFile(source), folder: '.' }
  const home = isFolder ? source : projectFolderOf(toPosix(source))
  const project = localProject(home)
  const folder = project.pathOf(home)
  // A folder can lie in a checkout and be no part of it, as under a home folder that is kept in Git.
  const belongs = project.isCheckout && (folder === '.' || (await isTracked(project.root, folder)))
  const cloned = belongs ? await repositoryOf(project.root, options.warn) : undefined
  const repository = cloned && { ...cloned, revision: options.revision ?? cloned.revision }
  if (!repository && isFolder) {
    options.warn(`${source} has no Git remote for the cluster to clone, so its files are not in the workspace`)
  }
  const known = { repository, root: repository ? repositoryName(repository.url) : project.name }
  return isFolder ? inFolder(project.tree, folder, options, known) : { ...known, file: await localFile(source), folder }
}

async function find(source: string, scratch: string, options: SourceOptions): Promise<Found> {
  if (!hasScheme(source) && existsSync(source)) return fromDisk(source, options)
  const address = parseGitAddress(source)
  if (!address) {
    const shown = source.replace(/^.*@/s, '...@')
    throw new Error(`${shown} is neither a file, a folder, nor an https, ssh or git address`)
  }
  const web = /^https?:/i.test(source) && !address.revisionAndPath && !address.path ? new URL(source) : undefined
  if (!web || !WEB_FILE.test(web.pathname)) return fromRemote(address, scratch, options)
  const { tree, path } = await openWeb(web)
  return { file: await requireFile(tree, path), folder: '.' }
}

/**
 * From a Git address, a folder, a file or a file's web address to a devfile that needs nothing more. It reads the disk
 * and the network with this process's rights, so a service must limit what it passes in.
 */
export async function resolveSource(source: string, given: SourceOptions): Promise<ResolvedSource> {
  const options = { web: openWeb, ...given, warn: withoutRepeats(given.warn) }
  const scratch = await mkdtemp(join(tmpdir(), 'leasehold-'))
  try {
    const { file, repository, root, folder } = await find(source, scratch, options)
    if (file) await refusePrivate(file.tree, file.path, 'configuration', options)
    if (options.revision && !repository) throw new Error(`--revision: ${source} is not part of a repository to clone`)
    if (repository?.revision) checkRevision(repository.revision)
    const layout = { root: root ?? 'project', folder, cloned: repository !== undefined }
    const devfile = await toDevfile(file, layout, options)
    if (repository) addRepository(devfile, repository, layout)
    chooseStarter(devfile, options.starter, options.warn)
    const standalone = file && !repository && (!root || (devfile.metadata as Part | undefined)?.name)
    const name = standalone
      ? nameInFile(devfile, file.path)
      : workspaceName(posix.basename(posix.join(layout.root, folder)))
    return { name, devfile, file: file?.document.file }
  } finally {
    await rm(scratch, { recursive: true, force: true })
  }
}
