import { readFile } from 'node:fs/promises'
import { asFileError, FileError } from '../files/index.ts'
import type { Logger } from './log.ts'
import type { Metrics } from './metrics.ts'

/**
 * Files that are read again when their content changes. They are polled, because Kubernetes updates a Secret by
 * swapping a link above them, which a watch on the file never reports.
 */
export class WatchedFiles {
  readonly #name: string
  readonly #paths: string[]
  readonly #use: (texts: string[]) => void
  #inUse: string[] = []
  #lastFault: string | undefined
  #reloading = false

  /** `use` throws, having changed nothing, when the content is unfit. */
  constructor(name: string, paths: string[], use: (texts: string[]) => void) {
    this.#name = name
    this.#paths = paths
    this.#use = use
  }

  /** True when there was new content. */
  async load(): Promise<boolean> {
    const read = (path: string) => readFile(path, 'utf8').catch((error) => Promise.reject(asFileError(path, error)))
    const texts = await Promise.all(this.#paths.map(read))
    if (texts.every((text, index) => text === this.#inUse[index])) return false
    try {
      this.#use(texts)
    } catch (error) {
      throw new FileError(this.#paths.join(', '), (error as Error).message)
    }
    this.#inUse = texts
    return true
  }

  /** Keeps the last good content while the files are missing or half written. */
  async reload(log: Logger, metrics: Metrics): Promise<void> {
    // A slow read that ended after a later one would bring the old content back.
    if (this.#reloading) return
    this.#reloading = true
    const files = this.#name
    try {
      if (await this.load()) log.info({ files }, 'reloaded')
      this.#lastFault = undefined
    } catch (error) {
      const cause = (error as Error).message
      if (cause !== this.#lastFault) log.warn({ files, cause }, 'not reloaded; the last good content stays in use')
      this.#lastFault = cause
    }
    this.#reloading = false
    metrics.reloadFailing.set({ files }, this.#lastFault ? 1 : 0)
  }
}
