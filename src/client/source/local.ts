import { existsSync, realpathSync } from 'node:fs'
import { realpath } from 'node:fs/promises'
import { basename, dirname, join, relative, resolve } from 'node:path'
import { isIgnored, isTracked } from './folder-git.ts'
import { type FileRole, folderTree, leavesTree, type Tree, toPosix } from './tree.ts'

export interface LocalProject {
  tree: Tree
  /** On disk: the top of the Git checkout, else the folder itself. */
  root: string
  isCheckout: boolean
  /** The name of the root folder, as it can be used in a pod. */
  name: string
  /** A path on disk, as the tree knows it. */
  pathOf(path: string): string
}

function checkoutAbove(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder
  return dirname(folder) === folder ? undefined : checkoutAbove(dirname(folder))
}

/** It judges the file that a path leads to: a link can be in Git while its target is not. */
async function isPrivate(root: string, isCheckout: boolean, path: string, role: FileRole): Promise<boolean> {
  const named = resolve(root, path)
  const real = await realpath(named).catch(() => named)
  if (role === 'configuration' && real === named) return false
  const inside = toPosix(relative(root, real))
  if (leavesTree(inside)) return true
  if (isCheckout) return !(await isTracked(root, inside))
  return role === 'values' || isIgnored(root, inside)
}

/** The project that a folder belongs to. */
export function localProject(given: string): LocalProject {
  const folder = realpathSync(given)
  const checkout = checkoutAbove(folder)
  const root = checkout ?? folder
  return {
    tree: { ...folderTree(root), isPrivate: (path, role) => isPrivate(root, checkout !== undefined, path, role) },
    root,
    isCheckout: checkout !== undefined,
    name: basename(root).replace(/[^\w.-]+/g, '-') || 'project',
    pathOf: (path) => toPosix(relative(root, resolve(folder, relative(given, path)))) || '.',
  }
}
