import { existsSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import pMap from 'p-map'
import { FileError, findFiles, type SourceDocument } from '../files/index.ts'
import { type Kind, listSome } from '../sdk/index.ts'
import { type Cluster, clustersOf, type Root } from './clusters.ts'
import { type Findings, valueAt } from './findings.ts'
import { Kustomizations, kustomizationIn } from './kustomization.ts'
import { Shelf } from './shelf.ts'

const OPEN_FILES = 16

export interface Repository {
  files: number
  clusters: Cluster[]
  /** Kustomizations whose patches could not be applied. */
  unbuilt: FileError[]
}

interface Folder {
  chart?: string
  /** Its own, or that of the nearest folder above it. */
  kustomization?: string
}

interface Found extends Folder {
  file: string
  named: boolean
}

/** Each file under the paths, with what governs its folder. Nothing above a path counts. */
async function survey(paths: readonly string[]): Promise<Found[]> {
  const found = new Map<string, Found>()
  for (const path of paths) {
    const folders = new Map<string, Folder>()
    const folderOf = (folder: string): Folder => {
      const known = folders.get(folder)
      if (known) return known
      const above = resolve(folder) === resolve(path) ? {} : folderOf(dirname(folder))
      const chart = above.chart ?? (existsSync(join(folder, 'Chart.yaml')) ? folder : undefined)
      folders.set(folder, { chart, kustomization: kustomizationIn(folder) ?? above.kustomization })
      return folderOf(folder)
    }
    for (const file of await findFiles(path)) {
      const named = file === path
      const own = /^kustomization(\.ya?ml)?$/i.test(basename(file)) ? { kustomization: file } : {}
      if (named || !found.has(resolve(file)))
        found.set(resolve(file), { file, named, ...(named ? own : folderOf(dirname(file))) })
    }
  }
  return [...found.values()]
}

async function noteCharts(found: readonly Found[], shelf: Shelf): Promise<void> {
  for (const { file, chart } of found) {
    if (!chart || !(await shelf.namesOurApi(file))) continue
    const detail = 'skipped: a Helm chart. Pipe the output of helm template to this command'
    shelf.findings.add('warning', new FileError(join(chart, 'Chart.yaml'), detail))
  }
}

/** Everybody's kustomization may declare the namespace or PriorityClass that it needs. */
function withoutRepeats(documents: readonly SourceDocument[], shelf: Shelf): SourceDocument[] {
  const theirs = documents.filter(
    (document) => !shelf.isOurs(document) && valueAt(document.value, ['metadata', 'name']),
  )
  const once = new Map(
    theirs.map((document) => [
      `${valueAt(document.value, ['kind'])} ${valueAt(document.value, ['metadata', 'name'])}`,
      document,
    ]),
  )
  return [...once.values(), ...documents.filter(shelf.isOurs)]
}

/** The objects of these kinds that a GitOps tool would apply from some files and folders. */
export async function readRepository(
  paths: readonly string[],
  kinds: readonly Kind[],
  findings: Findings,
): Promise<Repository> {
  const shelf = new Shelf(kinds, findings)
  const found = await survey(paths)
  await noteCharts(found, shelf)
  const files = found.filter(({ chart }) => !chart)
  const read = ({ file, named, kustomization }: Found) => shelf.read(file, named || file === kustomization)
  await pMap(files, read, { concurrency: OPEN_FILES })

  const kustomizations = new Kustomizations(shelf)
  const trees: Root[] = []
  for (const file of new Set(files.flatMap(({ kustomization }) => kustomization ?? []))) {
    const { documents, isComponent } = await kustomizations.load(file)
    if (!isComponent && documents.length > 0) trees.push({ file, documents })
  }
  const isFree = ({ file }: { file: string }) => !kustomizations.used.has(resolve(file))
  const loose: SourceDocument[][] = []
  for (const file of files.filter(isFree)) {
    const documents = shelf.wanted(await read(file))
    const first = documents.find(shelf.isOurs)
    if (!file.kustomization) loose.push(documents)
    else if (first) findings.add('warning', first.error([], `never applied: ${file.kustomization} does not list it`))
  }
  const clusters = clustersOf(trees.filter(isFree), loose.flat(), shelf.isOurs, findings)
  return {
    files: found.length,
    clusters: clusters.map(({ name, documents }) => ({ name, documents: withoutRepeats(documents, shelf) })),
    unbuilt: kustomizations.unbuilt,
  }
}

/** For commands whose answer is about one cluster, and would be wrong with anything left out. */
export function onlyCluster({ clusters, unbuilt }: Repository, findings: Findings): SourceDocument[] {
  for (const error of unbuilt) findings.add('error', error)
  if (clusters.length === 1) return clusters[0]?.documents ?? []
  const names = clusters.map(({ name }) => String(name))
  throw new Error(`these files are for ${names.length} clusters (${listSome(names)}): name the folder of one`)
}
