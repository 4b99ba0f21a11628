import { existsSync } from 'node:fs'
import { dirname } from 'node:path'
import type { Workspace } from '../../hooks/workspace/index.ts'
import { localProject } from '../client/source/local.ts'
import { openWeb } from '../client/source/resolve.ts'
import type { TreeFile } from '../client/source/tree.ts'
import {
  fromDevWorkspace,
  type ImportOptions,
  isDevWorkspace,
  isTemplate,
  templateFinder,
} from '../client/workspaces/devworkspace.ts'
import { FileError, findFiles, formatObjects, type ObjectFormat, readDocuments } from '../files/index.ts'
import { describe } from '../sdk/objects.ts'
import { say, warn } from './workspace-output.ts'

async function readAll(paths: string[]): Promise<TreeFile[]> {
  const files: TreeFile[][] = []
  for (const file of (await Promise.all(paths.map(findFiles))).flat()) {
    const documents = await readDocuments(file)
    const { tree, pathOf } = localProject(existsSync(file) ? dirname(file) : '.')
    files.push(documents.map((document) => ({ tree, path: pathOf(file), document })))
  }
  return files.flat()
}

/** Prints all the Workspaces or none, so that a pipeline never applies a part. */
export async function importDevWorkspaces(
  paths: string[],
  flags: Omit<ImportOptions, 'warn'> & { output: ObjectFormat },
) {
  const files = await readAll(paths)
  const options = { ...flags, web: openWeb, template: templateFinder(files), warn }
  const workspaces = new Map<string, Workspace>()
  const errors: string[] = []
  for (const { document } of files.filter((file) => !isDevWorkspace(file) && !isTemplate(file))) {
    warn(document.error([], 'skipped: neither a DevWorkspace nor a DevWorkspaceTemplate').message)
  }
  for (const file of files.filter(isDevWorkspace)) {
    try {
      const workspace = await fromDevWorkspace(file, options)
      if (workspaces.has(describe(workspace)))
        throw file.document.error([], `gives ${describe(workspace)} a second time`)
      workspaces.set(describe(workspace), workspace)
    } catch (error) {
      errors.push((error instanceof FileError ? error : file.document.error([], (error as Error).message)).message)
    }
  }
  if (errors.length > 0) throw new Error(errors.join('\n'))
  if (workspaces.size === 0) throw new FileError(paths.join(', '), 'found no DevWorkspace')
  say('Files are not moved: each Workspace clones its projects afresh, so push your work first.')
  if (!flags.owner) say('Without --owner, the gateway opens them for nobody until `leasehold share` names someone.')
  process.stdout.write(formatObjects([...workspaces.values()], flags.output))
}
