import { readdir, readFile, realpath, stat } from 'node:fs/promises'
import { isAbsolute, join, posix, relative, sep } from 'node:path'
import { tooLarge } from '../../files/documents.ts'
import {
  asFileError,
  FileError,
  MOST_FILE_BYTES,
  onlyDocument,
  parseDocuments,
  type SourceDocument,
} from '../../files/index.ts'

export interface ReadOptions {
  /** Even outside the project: the user named the file, or it is used only if it is a devfile. */
  anywhere?: boolean
}

/** What a file is to a workspace: its configuration, a part that this pulls in, or an env file. */
export type FileRole = 'configuration' | 'part' | 'values'

/** The files of a project, on disk, in a Git commit or on the web. Paths are POSIX, from its root. */
export interface Tree {
  /** Undefined when there is no such file. */
  read(path: string, options?: ReadOptions): Promise<Uint8Array | undefined>
  /** The names in a folder; none when there is no such folder. */
  list(folder: string): Promise<string[]>
  /** How messages name a file. */
  label(path: string): string
  /** True for a file that its owner keeps out of the repository, and that may therefore hold secrets. */
  isPrivate?(path: string, role: FileRole): Promise<boolean>
}

export interface TreeFile {
  tree: Tree
  path: string
  document: SourceDocument
}

export async function readTreeFile(tree: Tree, path: string, options?: ReadOptions): Promise<TreeFile | undefined> {
  const bytes = await tree.read(path, options)
  const label = tree.label(path)
  return bytes && { tree, path, document: onlyDocument(parseDocuments(bytes, label), label) }
}

/** A path as a file names it, from the root. People on Windows write backslashes. */
export function pathFrom(folder: string, reference: string): string {
  const path = reference.replaceAll('\\', '/')
  return posix.isAbsolute(path) ? path : posix.join(folder, path)
}

export function leavesTree(path: string): boolean {
  return isAbsolute(path) || path.split(/[\\/]/)[0] === '..'
}

export function toPosix(path: string): string {
  return path.replaceAll(sep, '/')
}

function unlessAbsent(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error
}

/** What it reads is stored in the cluster, so a project's files must not lead it to other files of this machine. */
export function folderTree(root: string): Tree {
  const label = (path: string) => {
    const nearby = relative('.', join(root, path))
    return leavesTree(nearby) ? join(root, path) : nearby || '.'
  }
  const read = async (path: string, { anywhere }: ReadOptions = {}) => {
    const real = await realpath(isAbsolute(path) ? path : join(root, path)).catch(unlessAbsent)
    if (!real) return undefined
    if (!anywhere && leavesTree(relative(await realpath(root), real))) {
      throw new FileError(label(path), `lies outside the project ${root}, so it is not read`)
    }
    const facts = await stat(real)
    if (facts.size > MOST_FILE_BYTES) throw tooLarge(label(path))
    return facts.isFile() ? readFile(real) : undefined
  }
  return {
    label,
    list: async (folder) => (await readdir(join(root, folder)).catch(unlessAbsent))?.sort() ?? [],
    read: (path, options) =>
      read(path, options).catch((error) => {
        throw asFileError(label(path), error)
      }),
  }
}
