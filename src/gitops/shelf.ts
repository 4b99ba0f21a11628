import { readFile } from 'node:fs/promises'
import { resolve } from 'node:path'
import { FileError, readDocuments, type SourceDocument } from '../files/index.ts'
import { apiGroup, isCustomKind, isRecord, type Kind, type KubeObject } from '../sdk/index.ts'
import type { Findings } from './findings.ts'

/** Reads each file of a repository once, and tells our objects from everybody else's. */
export class Shelf {
  readonly findings: Findings
  readonly #kinds: readonly Kind[]
  readonly #ours: Kind[]
  readonly #groups: string[]
  readonly #read = new Map<string, Promise<SourceDocument[]>>()

  constructor(kinds: readonly Kind[], findings: Findings) {
    this.findings = findings
    this.#kinds = kinds
    this.#ours = kinds.filter(isCustomKind)
    this.#groups = [...new Set(this.#ours.map(apiGroup))]
  }

  /** A file that cannot be parsed is a fault if it is `needed`, or names our API. Any other may be some tool's template. */
  read(file: string, needed = false): Promise<SourceDocument[]> {
    const documents =
      this.#read.get(resolve(file)) ??
      readDocuments(file).catch(async (error) => {
        if (!(error instanceof FileError)) throw error
        if (needed || (await this.namesOurApi(file))) this.findings.add('error', error)
        else this.findings.add('note', new FileError(file, `skipped: ${error.detail}`, error.position))
        return []
      })
    this.#read.set(resolve(file), documents)
    return documents
  }

  /** True also for a file that cannot be opened. Zero bytes are dropped so that UTF-16 is no way to go unchecked. */
  async namesOurApi(file: string): Promise<boolean> {
    const text = await readFile(file, 'latin1').catch(() => undefined)
    return text === undefined || this.#groups.some((group) => text.replaceAll('\0', '').includes(`${group}/v`))
  }

  /** Of one of our own kinds, or meant to be. */
  isOurs = ({ value }: SourceDocument): boolean => {
    if (!isRecord(value)) return false
    if (typeof value.apiVersion !== 'string') return this.#ours.some(({ kind }) => kind === value.kind)
    return this.#groups.includes(value.apiVersion.split('/')[0] as string)
  }

  /** The objects that a hook would read. A misspelt API group is reported, since skipping it would hide the object. */
  wanted(documents: readonly SourceDocument[]): SourceDocument[] {
    return documents.filter((document) => {
      if (!isRecord(document.value)) return false
      const { apiVersion, kind } = document.value as unknown as KubeObject
      if (this.isOurs(document)) return true
      if (this.#kinds.some((known) => known.kind === kind && known.apiVersion === apiVersion)) return true
      const meant = this.#ours.find((known) => known.kind === kind && isNearMiss(apiVersion, known.apiVersion))
      if (meant)
        this.findings.add('error', document.error(['apiVersion'], `a ${kind} has apiVersion ${meant.apiVersion}`))
      return false
    })
  }
}

function isNearMiss(written: string, apiVersion: string): boolean {
  const text = written.trim().toLowerCase()
  return !text.includes('/') || text.startsWith(apiVersion.slice(0, 3)) || text.endsWith(apiVersion.slice(3))
}
