import { posix } from 'node:path'
import { convertDevcontainer } from './devcontainer/convert.ts'
import { replaceImages } from './devfile/adapt.ts'
import { flatten } from './devfile/parents.ts'
import type { Part } from './devfile/read.ts'
import { CONFIG_FILES, formatOf } from './formats.ts'
import { workspaceName } from './names.ts'
import type { ConversionOptions, Layout } from './options.ts'
import { readTreeFile, type Tree, type TreeFile } from './tree.ts'

/** The folder that a configuration file describes: its own, or the one that holds `.devcontainer`. */
export function projectFolderOf(path: string): string {
  const [, above] = /^(.*?)(?:^|\/)\.devcontainer\/(?:[^/]+\/)?[^/]+$/.exec(path) ?? []
  return above === undefined ? posix.dirname(path) : above || '.'
}

/** Whether a file stands where tools look for one. Any other is taken to describe no project. */
export function isConventional(path: string): boolean {
  return /(?:^|\/)\.?(?:devfile\.ya?ml|devcontainer\.json)$/i.test(path) || /(?:^|\/)\.devcontainer\//.test(path)
}

/** A folder's devfile, else its devcontainer.json. Throws when there are only several of those to choose from. */
export async function findConfig(tree: Tree, folder: string): Promise<TreeFile | undefined> {
  for (const name of CONFIG_FILES) {
    const file = await readTreeFile(tree, posix.join(folder, name))
    if (file) return file
  }
  const home = posix.join(folder, '.devcontainer')
  const paths: string[] = []
  for (const name of await tree.list(home)) {
    const inner = posix.join(home, name)
    if ((await tree.list(inner)).includes('devcontainer.json')) paths.push(`${inner}/devcontainer.json`)
  }
  if (paths.length <= 1) return paths[0] === undefined ? undefined : readTreeFile(tree, paths[0])
  const choices = paths.map((path) => `\n  --config ${posix.relative(folder, path)}`).join('')
  throw new Error(`${tree.label(home)} holds several configurations; choose one:${choices}`)
}

/** One devfile that needs nothing more from the network. With no file, it leaves the image to the class. */
export async function toDevfile(file: TreeFile | undefined, layout: Layout, options: ConversionOptions): Promise<Part> {
  const format = file && formatOf(file.document)
  if (file && !format) {
    throw file.document.error([], 'is neither a devfile (it has no schemaVersion) nor a devcontainer.json')
  }
  if (file && format === 'devcontainer') return convertDevcontainer(file, layout, options)
  const devfile = file ? await flatten(file, options) : { schemaVersion: '2.3.0' }
  replaceImages(devfile, options.images)
  return devfile
}

/** The name of a workspace for a file that describes no project. */
export function nameInFile(devfile: Part, path: string): string {
  const name = (devfile.metadata as Part | undefined)?.name
  return workspaceName(typeof name === 'string' ? name : posix.basename(path).replace(/\.[^.]*$/, ''))
}

/** Variables are expanded each time that a field is read, so the same warning can come twice. */
export function withoutRepeats(warn: (text: string) => void): (text: string) => void {
  const said = new Set<string>()
  return (text) => {
    if (!said.has(text)) warn(text)
    said.add(text)
  }
}
