import { posix } from 'node:path'
import { Field } from '../field.ts'
import { formatOf } from '../formats.ts'
import { hasScheme } from '../git-url.ts'
import { type PrivacyOptions, refusePrivate } from '../private-files.ts'
import { pathFrom, readTreeFile, type Tree, type TreeFile } from '../tree.ts'
import { inherit, withOverrides } from './merge.ts'
import { type Part, readDevfile } from './read.ts'

export const DEFAULT_REGISTRY = 'https://registry.devfile.io'
const MOST_PARENTS = 10

export interface ParentOptions extends PrivacyOptions {
  /** For a parent that has an `id` and no `registryUrl`. */
  registry?: string
  /** Opens a web address. Without it, nothing is downloaded. */
  web?(url: URL): Promise<{ tree: Tree; path: string }>
  /** Finds the DevWorkspaceTemplate that `parent.kubernetes` names. */
  template?(reference: Field): TreeFile | undefined
}

function addressOf(parent: Field, { registry = DEFAULT_REGISTRY }: ParentOptions): Field | string {
  const [uri, id] = [parent.get('uri'), parent.get('id')]
  if (uri.present === id.present) throw parent.error('needs either uri or id')
  if (uri.present) return uri
  const base = parent.get('registryUrl').optionalText() ?? registry
  const steps = [id.text(), parent.get('version').optionalText()].flatMap((step) => step ?? [])
  const root = (hasScheme(base) ? base : `https://${base}`).replace(/\/+$/, '')
  return `${root}/devfiles/${steps.map(encodeURIComponent).join('/')}`
}

async function locate(child: TreeFile, parent: Field, options: ParentOptions): Promise<{ tree: Tree; path: string }> {
  const found = addressOf(parent, options)
  const address = typeof found === 'string' ? found : found.text()
  if (!hasScheme(address)) return { tree: child.tree, path: pathFrom(posix.dirname(child.path), address) }
  if (!/^https?:/i.test(address) || !URL.canParse(address)) throw parent.error('expected a path or an http(s) address')
  if (options.web) return options.web(new URL(address))
  throw parent.error('needs the network; `leasehold up FILE --dry-run -o yaml` resolves it into a Workspace')
}

async function readParent(child: TreeFile, reference: Field, options: ParentOptions): Promise<[TreeFile, Field]> {
  const kubernetes = reference.get('kubernetes')
  if (kubernetes.present) {
    if (!options.template) throw kubernetes.error('a DevWorkspaceTemplate cannot be a parent here; use uri or id')
    const template = options.template(kubernetes)
    if (!template) throw kubernetes.error('this DevWorkspaceTemplate is not among the objects given')
    return [template, new Field(template.document).get('spec')]
  }
  const { tree, path } = await locate(child, reference, options)
  const parent = await readTreeFile(tree, path, { anywhere: true })
  if (!parent) throw reference.error(`${tree.label(path)} was not found`)
  await refusePrivate(tree, path, 'part', options)
  if (formatOf(parent.document) !== 'devfile') throw reference.error(`${tree.label(path)} is not a devfile`)
  return [parent, new Field(parent.document)]
}

/** One file can hold several templates. */
function placeOf({ document, path }: Field): string {
  return path.length > 0 ? `${document.file}:${document.locate().line}` : document.file
}

/** The devfile with its parents, and theirs, merged in. `root` is the devfile's place, when not the whole file. */
export async function flatten(
  file: TreeFile,
  options: ParentOptions,
  root = new Field(file.document),
  descendants: string[] = [],
): Promise<Part> {
  const devfile = readDevfile(root)
  const reference = root.get('parent')
  if (!reference.present) return devfile
  const chain = [...descendants, placeOf(root)]
  if (chain.length > MOST_PARENTS) throw reference.error(`more than ${MOST_PARENTS} levels of parents`)
  const [parent, body] = await readParent(file, reference, options)
  const place = placeOf(body)
  if (chain.includes(place)) throw reference.error(`the parents form a cycle: ${[...chain, place].join(' -> ')}`)
  return inherit(withOverrides(await flatten(parent, options, body, chain), devfile.parent as Part), devfile)
}
