import { existsSync, realpathSync } from 'node:fs'
import { basename, dirname, join, relative, resolve } from 'node:path'
import { isTracked } from './checkout.ts'
import { folderTree, type Tree, toPosix } from './tree.ts'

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

/** The project that a folder belongs to. */
export function localProject(given: string): LocalProject {
  const folder = realpathSync(given)
  const checkout = checkoutAbove(folder)
  const root = checkout ?? folder
  return {
    tree: { ...folderTree(root), isPrivate: checkout ? async (path) => !(await isTracked(root, path)) : undefined },
    root,
    isCheckout: checkout !== undefined,
    name: basename(root).replace(/[^\w.-]+/g, '-') || 'project',
    pathOf: (path) => toPosix(relative(root, resolve(folder, relative(given, path)))) || '.',
  }
}
