import { posix } from 'node:path'
import { digest } from '../../../sdk/names.ts'
import { leavesTree, type Tree } from '../tree.ts'
import { type Folders, isWithin } from './folders.ts'
import type { Mount, Service } from './service.ts'

/** `init.sql` and `.npmrc`, but not `conf.d` or `8.0`. */
const FILE_NAME = /\.(?!d$)[a-z]\w*$/i
const PLACEHOLDER = /^\.(?:git\w+|keep)$/
const MOST_NAMES_ASKED = 20

/** What a server wrote there on this machine is not the project's, and may not even be readable. */
async function holdsProjectFiles(tree: Tree, folder: string): Promise<boolean> {
  const names = (await tree.list(folder).catch(() => [])).filter((name) => !PLACEHOLDER.test(name))
  if (names.length === 0 || (await tree.isPrivate?.(folder, 'part'))) return false
  for (const name of names.slice(0, MOST_NAMES_ASKED)) {
    if (!(await tree.isPrivate?.(posix.join(folder, name), 'part'))) return true
  }
  return false
}

async function settle(mount: Mount, tree: Tree, { root }: Folders): Promise<Mount> {
  const { type, source, target } = mount
  if (type !== 'bind' || !source || /^(?:~|[A-Za-z]:)/.test(source)) return mount
  const place = posix.resolve(root, source)
  if (posix.isAbsolute(source) && !isWithin(root, place)) return mount
  const path = posix.relative(root, place)
  const inProject = { ...mount, projectPath: path || '.' }
  if (isWithin(place, root)) return inProject
  const isNamedAsFile = [path, target].every((name) => FILE_NAME.test(name) && !/\/\.[^./]+$/.test(`/${name}`))
  if (!leavesTree(path)) {
    const isFile = await tree.read(path).then(Boolean, () => true)
    // One that is only on this machine will not be in the clone.
    if (isFile) return (await tree.isPrivate?.(path, 'part')) ? { ...inProject, untracked: true } : inProject
    if (await holdsProjectFiles(tree, path)) return inProject
  }
  // Named after its source, so that services which bind one folder share it.
  return isNamedAsFile ? mount : { ...mount, type: 'volume', source: `folder-${digest(path, 8)}` }
}

/** A relative bind of a folder that the project does not fill is there to keep data, so it becomes a volume. */
export async function settleBinds(service: Service, tree: Tree, folders: Folders): Promise<void> {
  service.mounts = await Promise.all(service.mounts.map((mount) => settle(mount, tree, folders)))
}
