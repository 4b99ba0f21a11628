import { existsSync } from 'node:fs'
import { posix } from 'node:path'
import { Workspace } from '../../../hooks/workspace/index.ts'
import { FileError, type Path, type SourceDocument } from '../../files/index.ts'
import { isConventional, nameInFile, projectFolderOf, toDevfile, withoutRepeats } from './config.ts'
import { localProject } from './local.ts'
import { workspaceName } from './names.ts'
import type { ConversionOptions } from './options.ts'
import { blame } from './origins.ts'
import { toPosix } from './tree.ts'

export { isWorkspaceConfig } from './formats.ts'

/** A devfile or devcontainer.json as the Workspace that it would give, less the repository. It uses no network. */
export async function configAsWorkspace(
  document: SourceDocument,
  { warn, ...options }: Pick<ConversionOptions, 'images' | 'warn' | 'readUntracked'>,
): Promise<SourceDocument> {
  // Standard input has no folder of its own.
  const onDisk = existsSync(document.file) ? document.file : 'workspace'
  const home = projectFolderOf(toPosix(onDisk))
  const project = localProject(home)
  const file = { tree: project.tree, path: project.pathOf(onDisk), document }
  const layout = { root: project.name, folder: project.pathOf(home), cloned: false }
  const devfile = await toDevfile(file, layout, { ...options, warn: withoutRepeats(warn) })
  const named = (devfile.metadata as { name?: unknown } | undefined)?.name || !isConventional(file.path)
  const name = named
    ? nameInFile(devfile, file.path)
    : workspaceName(posix.basename(posix.join(layout.root, layout.folder)))
  const error = (path: Path, detail: string) => {
    const found = blame(devfile, path[1] === 'devfile' ? path.slice(2) : [], detail)
    return found instanceof FileError ? new FileError(found.file, detail, found.position) : document.error([], detail)
  }
  const { apiVersion, kind } = Workspace
  return {
    ...document,
    value: JSON.parse(JSON.stringify({ apiVersion, kind, metadata: { name }, spec: { devfile } })),
    locate: (path = []) => error(path, '').position ?? document.locate(),
    error,
  }
}
