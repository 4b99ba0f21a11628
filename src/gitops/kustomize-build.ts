import { execFile } from 'node:child_process'
import { dirname, resolve } from 'node:path'
import { isDeepStrictEqual, promisify } from 'node:util'
import { MOST_FILE_BYTES, type Path, parseDocuments, type SourceDocument } from '../files/index.ts'
import { describe, type KubeObject } from '../sdk/index.ts'
import { valueAt } from './findings.ts'

const PROGRAMS: [string, string][] = [
  ['kustomize', 'build'],
  ['kubectl', 'kustomize'],
]

/** What kustomize itself makes of a folder. `mayClimb` lets it read files above that folder, as Flux does. */
export async function kustomizeBuild(kustomization: SourceDocument, at: Path, mayClimb: boolean) {
  const restrictor = `--load-restrictor=LoadRestrictions${mayClimb ? 'None' : 'RootOnly'}`
  for (const [program, command] of PROGRAMS) {
    const args = [command, restrictor, resolve(dirname(kustomization.file))]
    try {
      const { stdout } = await promisify(execFile)(program, args, { maxBuffer: 16 * MOST_FILE_BYTES })
      // One by one, since the whole may be larger than a file may be.
      return stdout.split(/^---\n/m).flatMap((text) => parseDocuments(text, kustomization.file))
    } catch (error) {
      const { code, stderr, message } = error as NodeJS.ErrnoException & { stderr?: string }
      if (code === 'ENOENT') continue
      const cause = (stderr || message).replace(/^# Warning.*$/gm, '').trim()
      throw kustomization.error(at, `kustomize cannot build it: ${cause.replace(/^error: /i, '')}`)
    }
  }
  throw kustomization.error(at, `applying its ${at[0]} needs kustomize or kubectl on PATH`)
}

export interface Origins {
  /** The objects as they were before the patches, with the names that they have afterwards. */
  sources: readonly SourceDocument[]
  patches: readonly SourceDocument[]
  kustomization: SourceDocument
  /** The kustomization's field that is blamed for a value which stands in no file. */
  at: Path
}

function nameOf({ value }: SourceDocument): string {
  return `${valueAt(value, ['kind'])} ${valueAt(value, ['metadata', 'name'])}`
}

/** Points each field of the built objects to the file in which somebody wrote it. */
export function traced(built: readonly SourceDocument[], { sources, patches, kustomization, at }: Origins) {
  const byName = new Map<string, SourceDocument>()
  for (const source of sources.filter(({ value }) => (value as Partial<KubeObject>).metadata)) {
    byName.set(nameOf(source), source).set(describe(source.value as KubeObject), source)
  }
  return built.map((document): SourceDocument => {
    const source = byName.get(describe(document.value as KubeObject)) ?? byName.get(nameOf(document))
    const error = (path: Path, detail: string) => {
      const value = valueAt(document.value, path)
      const wrote = (file: SourceDocument) => isDeepStrictEqual(valueAt(file.value, path), value)
      const untouched = source && (wrote(source) || typeof value === 'object' || value === undefined)
      const patch = patches.findLast(
        (patch) => nameOf(patch) === nameOf(document) && value !== undefined && wrote(patch),
      )
      const file = source && wrote(source) ? source : (patch ?? (untouched ? source : undefined))
      return file ? file.error(path, detail) : kustomization.error(at, detail)
    }
    return { ...(source ?? kustomization), value: document.value, error }
  })
}
