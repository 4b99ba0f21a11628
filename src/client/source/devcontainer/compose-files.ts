import { posix } from 'node:path'
import { Field } from '../field.ts'
import type { ConversionOptions } from '../options.ts'
import { refusePrivate } from '../private-files.ts'
import { pathFrom, readTreeFile, type Tree } from '../tree.ts'
import { interpolate, type Lookup, localVariable, readEnvFile, unsetVariable } from './environment.ts'

const MOST_LEVELS = 10

/** What one file says of a service, and the folder from which its paths count. */
export interface Layer {
  field: Field
  folder: string
}

export interface ComposeProject {
  /** Each service's layers, the later overriding the earlier. */
  services: Map<string, Layer[]>
  lookup: Lookup
}

export class MissingComposeFile extends Error {
  readonly field: Field

  constructor(field: Field, label: string) {
    super(`${label} was not found`)
    this.field = field
  }
}

/** Reads Compose files, and those that they include or extend. `paths` count from the root of the tree. */
export async function readComposeFiles(
  tree: Tree,
  files: { path: string; field: Field }[],
  options: ConversionOptions,
): Promise<ComposeProject> {
  const home = posix.dirname(files[0]?.path ?? '.')
  const local: Lookup = (name) => localVariable(options, name)
  const dotenv = await readEnvFile(tree, posix.join(home, '.env'), options, local)
  const lookup: Lookup = (name) => local(name) ?? dotenv?.get(name)
  const expand = (text: string, field: Field) =>
    interpolate(text, {
      lookup,
      unset: (name) => options.warn(field.remark(unsetVariable(name))),
      fail: (detail) => field.error(detail),
    })

  const roots = new Map<string, Field>()
  const open = async (path: string, from: Field) => {
    const document = roots.get(path)?.document ?? (await readTreeFile(tree, path))?.document
    if (!document) throw new MissingComposeFile(from, tree.label(path))
    if (!roots.has(path)) await refusePrivate(tree, path, 'part', options)
    roots.set(path, new Field(document, expand))
    return roots.get(path) as Field
  }

  const layersOf = async (path: string, layer: Layer, depth: number): Promise<Layer[]> => {
    const base = layer.field.get('extends')
    if (!base.present) return [layer]
    if (depth >= MOST_LEVELS) throw base.error(`forms a cycle, or goes more than ${MOST_LEVELS} levels deep`)
    const [name, file] = typeof base.value === 'string' ? [base] : [base.get('service'), base.get('file')]
    const basePath = file?.present ? pathFrom(layer.folder, file.text()) : path
    const field = (await open(basePath, base)).get('services').get(name.text())
    if (!field.present) throw base.error(`there is no service "${name.text()}"`)
    const folder = basePath === path ? layer.folder : posix.dirname(basePath)
    return [...(await layersOf(basePath, { field, folder }, depth + 1)), layer]
  }

  const services = new Map<string, Layer[]>()
  const added = new Set<string>()
  const add = async (path: string, from: Field, folder: string): Promise<void> => {
    if (added.has(path)) return
    added.add(path)
    const root = await open(path, from)
    const includes = root.get('include').items()
    for (const item of includes.flatMap((each) => (typeof each.value === 'string' ? each : each.get('path').items()))) {
      const included = pathFrom(folder, item.text())
      await add(included, item, posix.dirname(included))
    }
    for (const [name, field] of root.get('services').entries()) {
      services.set(name, [...(services.get(name) ?? []), ...(await layersOf(path, { field, folder }, 0))])
    }
  }
  for (const { path, field } of files) await add(path, field, home)
  return { services, lookup }
}
