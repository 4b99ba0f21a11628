import { existsSync, realpathSync, statSync } from 'node:fs'
import { dirname, join, resolve, sep } from 'node:path'
import { FileError, type Path, type SourceDocument } from '../files/index.ts'
import { isRecord, type KubeObject } from '../sdk/index.ts'
import { valueAt } from './findings.ts'
import { kustomizeBuild, traced } from './kustomize-build.ts'
import type { Shelf } from './shelf.ts'

const FILE_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization']
const MEMBERS = ['resources', 'bases', 'components']
/** Kustomize takes quadratic time, so it is run only for a kustomization that has some other field than these. */
const PLAIN = new Set(
  'apiVersion kind metadata resources bases namespace namePrefix nameSuffix labels commonLabels commonAnnotations images replicas configMapGenerator secretGenerator generatorOptions sortOptions buildMetadata'.split(
    ' ',
  ),
)
const REMOTE = /^(?:[a-z][a-z+]*::?\/\/|git::|[\w.-]+@[\w.-]+:|(?:github|gitlab)\.com\/)/i

export function kustomizationIn(folder: string): string | undefined {
  return FILE_NAMES.map((name) => join(folder, name)).find((file) => existsSync(file))
}

export interface Tree {
  documents: SourceDocument[]
  /** Those of components, which apply to whatever includes them. */
  patches: SourceDocument[]
  /** Something in it lies on the network. */
  remote: boolean
  /** It may read a file outside the working directory. A pull request must not get a CI runner's files printed. */
  strays: boolean
  isComponent: boolean
}

const NOTHING: Tree = { documents: [], patches: [], remote: false, strays: false, isComponent: false }

function isOutside(path: string): boolean {
  return existsSync(path) && !realpathSync(path).startsWith(process.cwd() + sep)
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : []
}

/** The files that a kustomization reads besides its resources. Inline patches have line breaks, or are flow maps. */
function helperPaths(fields: Record<string, unknown>): string[] {
  return Object.entries(fields)
    .flatMap(([field, items]) => (MEMBERS.includes(field) ? [] : listOf(items)))
    .flatMap((item) => (isRecord(item) ? [item.path, ...listOf(item.files), ...listOf(item.envs)] : [item]))
    .filter((path): path is string => typeof path === 'string' && !/[\n{]/.test(path))
    .map((path) => path.replace(/^[\w.-]+=/, ''))
}

function withMetadata(document: SourceDocument, fields: Record<string, unknown>): SourceDocument {
  const object = document.value as KubeObject
  if (!isRecord(object.metadata) || typeof object.metadata.name !== 'string') return document
  const { namespace, namePrefix = '', nameSuffix = '' } = fields as Record<string, string | undefined>
  const metadata: KubeObject['metadata'] = { ...object.metadata }
  if (object.kind === 'Namespace') metadata.name = namespace || metadata.name
  else Object.assign(metadata, { name: namePrefix + metadata.name + nameSuffix }, namespace && { namespace })
  const added = {
    labels: [...listOf(fields.labels).map((entry) => valueAt(entry, ['pairs'])), fields.commonLabels].filter(isRecord),
    annotations: [fields.commonAnnotations].filter(isRecord),
  }
  for (const field of ['labels', 'annotations'] as const) {
    if (added[field].length > 0) metadata[field] = Object.assign({}, metadata[field], ...added[field])
  }
  return { ...document, value: { ...object, metadata } }
}

/** Follows kustomizations, each of them once, and never onto the network. */
export class Kustomizations {
  /** Every file that some kustomization reads, other kustomizations included, by its full path. */
  readonly used = new Set<string>()
  /** Objects are missing, or lack their patches. */
  readonly unbuilt: FileError[] = []
  readonly #shelf: Shelf
  readonly #trees = new Map<string, Tree>()
  readonly #open = new Set<string>()

  constructor(shelf: Shelf) {
    this.#shelf = shelf
  }

  async load(file: string): Promise<Tree> {
    const key = resolve(file)
    const known = this.#trees.get(key)
    if (known) return known
    this.#open.add(key)
    const [kustomization] = await this.#shelf.read(file, true)
    const tree = isRecord(kustomization?.value) ? await this.#compose(kustomization, kustomization.value) : NOTHING
    this.#open.delete(key)
    this.#trees.set(key, tree)
    return tree
  }

  async #compose(kustomization: SourceDocument, fields: Record<string, unknown>): Promise<Tree> {
    const members: Tree[] = []
    for (const field of MEMBERS) {
      if (fields[field] != null && !Array.isArray(fields[field])) this.#refuse(kustomization, [field], 'must be a list')
      for (const index of listOf(fields[field]).keys()) members.push(await this.#member(kustomization, [field, index]))
    }
    const helpers = helperPaths(fields)
    const patches = members.flatMap((member) => member.patches)
    for (const path of helpers.filter((path) => !REMOTE.test(path))) {
      const file = join(dirname(kustomization.file), path)
      this.used.add(resolve(file))
      if (/\.(ya?ml|json)$/.test(file) && existsSync(file)) patches.push(...(await this.#shelf.read(file)))
    }
    const isComponent = fields.kind === 'Component'
    const tree = {
      documents: members.flatMap((member) => member.documents).map((document) => withMetadata(document, fields)),
      patches: isComponent ? patches : [],
      remote:
        members.some((member) => member.remote) || helpers.some((path) => REMOTE.test(path)) || 'helmCharts' in fields,
      strays:
        members.some((member) => member.strays) ||
        'generators' in fields ||
        'transformers' in fields ||
        helpers.some((path) => isOutside(resolve(dirname(kustomization.file), path))),
      isComponent,
    }
    const field = Object.keys(fields).find((key) => !PLAIN.has(key) && fields[key] !== null)
    if (!field || isComponent || !tree.documents.some(this.#shelf.isOurs)) return tree
    return { ...tree, documents: await this.#build(tree, { kustomization, at: [field], patches }) }
  }

  async #build(tree: Tree, origins: { kustomization: SourceDocument; at: Path; patches: SourceDocument[] }) {
    const { kustomization, at } = origins
    if (tree.remote) {
      const advice = 'pipe the output of kustomize build to this command'
      const error = kustomization.error(at, `not applied, since building it needs the network: ${advice}`)
      this.unbuilt.push(error)
      this.#shelf.findings.add('warning', error)
      return tree.documents
    }
    try {
      const built = (await kustomizeBuild(kustomization, at, !tree.strays)).filter(({ value }) =>
        valueAt(value, ['metadata']),
      )
      return this.#shelf.wanted(traced(built, { ...origins, sources: tree.documents }))
    } catch (error) {
      if (!(error instanceof FileError)) throw error
      this.#shelf.findings.add('error', error)
      return tree.documents
    }
  }

  async #member(kustomization: SourceDocument, at: Path): Promise<Tree> {
    const written = String(valueAt(kustomization.value, at))
    if (REMOTE.test(written)) {
      this.#shelf.findings.add('note', kustomization.error(at, `skipped: ${written} is on the network`))
      return { ...NOTHING, remote: true }
    }
    const path = written.startsWith('/') ? written : join(dirname(kustomization.file), written)
    if (!existsSync(path)) return this.#refuse(kustomization, at, `${written} does not exist`)
    if (!statSync(path).isDirectory()) {
      this.used.add(resolve(path))
      return { ...NOTHING, strays: isOutside(path), documents: this.#shelf.wanted(await this.#shelf.read(path)) }
    }
    const file = kustomizationIn(path)
    if (!file) return this.#refuse(kustomization, at, `${written} has no kustomization.yaml`)
    if (this.#open.has(resolve(file))) return this.#refuse(kustomization, at, `${written} includes this kustomization`)
    this.used.add(resolve(file))
    return this.load(file)
  }

  #refuse(kustomization: SourceDocument, at: Path, detail: string): Tree {
    this.#shelf.findings.add('error', kustomization.error(at, `${at[0]}: ${detail}`))
    return NOTHING
  }
}
