import { posix } from 'node:path'
import type { Layout } from '../options.ts'
import { leavesTree } from '../tree.ts'
import type { Mount } from './service.ts'

const WORKSPACES = '/workspaces'

export const isWithin = (folder: string, path: string) => !leavesTree(posix.relative(folder, path))

/** Where a project's files are in the container, which stands in for the host too. */
export class Folders {
  readonly #layout: Layout
  /** The clone. */
  readonly root: string
  /** What `${localWorkspaceFolder}` means. */
  readonly local: string
  /** The folder that people work in. */
  workspace: string

  constructor(layout: Layout) {
    this.#layout = layout
    this.root = posix.join(WORKSPACES, layout.root)
    this.local = posix.join(this.root, layout.folder)
    this.workspace = this.local
  }

  /** A workspace folder outside this one gets the project mounted on it. */
  get sourceMapping(): string {
    if (this.#layout.cloned && isWithin(this.root, this.workspace)) return WORKSPACES
    return isWithin('/projects', this.workspace) ? WORKSPACES : '/projects'
  }

  /** A path from the project's root, as it is from the projects root. Undefined when the workspace will not have it. */
  amongProjects(path: string): string | undefined {
    const found = posix.join(this.#layout.root, path)
    return this.#layout.cloned && !leavesTree(found) ? found : undefined
  }

  /** The bind mount that would show the project at `folder`. */
  projectMount(mounts: Mount[], folder: string): Mount | undefined {
    return mounts.findLast(({ type, source, target }) => {
      if (type !== 'bind' || !source || source.startsWith('~') || !isWithin(target, folder)) return false
      const path = posix.resolve(this.root, source)
      return isWithin(this.root, path) || isWithin(path, this.root)
    })
  }

  /** Only the whole clone can be shown at a path of its own, so a part of it keeps its place in the clone. */
  choose(asked: string, mount: Mount | undefined): void {
    const shown = mount ? posix.resolve(this.root, mount.source ?? '.', posix.relative(mount.target, asked)) : asked
    const inClone = isWithin(this.root, shown) ? shown : this.local
    this.workspace = inClone === this.root ? asked : inClone
  }
}
