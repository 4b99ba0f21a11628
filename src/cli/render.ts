import { basename, resolve } from 'node:path'
import { isWorkspaceConfig } from '../client/source/formats.ts'
import {
  FileError,
  findFiles,
  formatObjects,
  type ObjectFormat,
  onlyDocument,
  readDocuments,
  type SourceDocument,
} from '../files/index.ts'
import { kindsRead, renderDocuments } from '../files/render-documents.ts'
import { type Hook, isRecord, type KubeObject } from '../sdk/index.ts'
import { type HookFlags, loadHooks } from './hook-option.ts'

const MOST_ERRORS = 20

export interface RenderFlags extends HookFlags {
  output: ObjectFormat
  image?: string[]
  readUntracked?: boolean
}

interface Input {
  file: string
  /** Named on the command line, not found in a folder. */
  named: boolean
}

async function listInputs(paths: string[]): Promise<Input[]> {
  const inputs = new Map<string, Input>()
  for (const path of paths) {
    for (const file of await findFiles(path)) {
      const named = file === path || inputs.get(resolve(file))?.named === true
      inputs.set(resolve(file), { file, named })
    }
  }
  return [...inputs.values()]
}

function note(document: SourceDocument, text: string): void {
  console.error(`${document.file}:${document.locate().line}: ${text}`)
}

function claimsToBeObject({ value }: SourceDocument): boolean {
  return isRecord(value) && ('apiVersion' in value || 'kind' in value)
}

async function asWorkspace(
  document: SourceDocument,
  { image: images, readUntracked }: RenderFlags,
): Promise<SourceDocument> {
  const { configAsWorkspace } = await import('../client/source/offline.ts')
  return configAsWorkspace(document, { images, readUntracked, warn: (text) => note(document, `warning: ${text}`) })
}

async function readObjects({ file, named }: Input, flags: RenderFlags): Promise<SourceDocument[]> {
  const documents = await readDocuments(file)
  // One that merely lies in a folder of manifests is not something that the cluster would get.
  if (documents[0] && isWorkspaceConfig(documents[0])) {
    if (named) return [await asWorkspace(onlyDocument(documents, file), flags)]
    note(documents[0], 'skipped: a devfile or devcontainer.json is rendered only when named')
    return []
  }
  if (named || documents.some(claimsToBeObject)) return documents
  if (documents[0]) note(documents[0], 'skipped: not a Kubernetes object')
  return []
}

function failOn(errors: FileError[]): void {
  if (errors.length === 0) return
  const more = errors.length > MOST_ERRORS ? [`and ${errors.length - MOST_ERRORS} more`] : []
  throw new Error([...errors.slice(0, MOST_ERRORS).map((error) => error.message), ...more].join('\n'))
}

/** What kustomize makes of the files is what the cluster gets, and a patch is no object of its own. */
async function readKustomized(paths: string[], hooks: Hook[]): Promise<SourceDocument[]> {
  const [{ Findings, formatFinding }, { onlyCluster, readRepository }] = await Promise.all([
    import('../gitops/findings.ts'),
    import('../gitops/repository.ts'),
  ])
  const findings = new Findings()
  const documents = onlyCluster(await readRepository(paths, kindsRead(hooks), findings), findings)
  const lines = findings.list().map(formatFinding).join('\n')
  if (findings.count('error') > 0) throw new Error(lines)
  if (lines) console.error(lines)
  return documents
}

async function readPlain(inputs: Input[], flags: RenderFlags): Promise<SourceDocument[]> {
  const documents: SourceDocument[][] = []
  const unreadable: FileError[] = []
  for (const input of inputs) {
    try {
      documents.push(await readObjects(input, flags))
    } catch (error) {
      if (!(error instanceof FileError)) throw error
      unreadable.push(error)
    }
  }
  failOn(unreadable)
  return documents.flat()
}

/** Prints all the children or none, so that a pipeline never acts on a part. */
export async function renderFiles(paths: string[], flags: RenderFlags): Promise<void> {
  const hooks = await loadHooks(flags)
  const inputs = await listInputs(paths)
  const isKustomized = inputs.some(({ file }) => /^kustomization\.ya?ml$/.test(basename(file)))
  const documents = await (isKustomized ? readKustomized(paths, hooks) : readPlain(inputs, flags))
  const { parents, skipped, errors } = renderDocuments(hooks, documents, new Date())
  for (const document of skipped) {
    const { apiVersion, kind } = document.value as KubeObject
    note(document, `skipped: ${kind} of ${apiVersion} is not one of our kinds`)
  }
  failOn(errors)
  const kinds = hooks.map((hook) => hook.parent.kind).join(' or ')
  if (parents.length === 0) throw new FileError(paths.join(', '), `nothing to render: found no ${kinds}`)
  for (const { document, status } of parents) {
    for (const warning of Array.isArray(status.warnings) ? status.warnings : []) note(document, `warning: ${warning}`)
  }
  const children = parents.flatMap((parent) => parent.children)
  process.stdout.write(formatObjects(children, flags.output))
}
