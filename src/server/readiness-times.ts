import { findCondition, type KubeObject } from '../sdk/index.ts'
import type { Metrics } from './metrics.ts'

/** Metacontroller may sync again before it sees the status that it wrote, which would count one wait twice. */
const REMEMBERED = 256

/** Times each wait from the first `Reconciling` to `Ready`. For a workspace, that is its start. */
export class ReadinessTimes {
  readonly #metrics: Metrics
  readonly #counted = new Set<string>()

  constructor(metrics: Metrics) {
    this.#metrics = metrics
  }

  /** For a parent that has just been answered as Ready. */
  observe(hook: string, parent: KubeObject & { status?: unknown }, now: Date): void {
    const since = findCondition(parent.status, 'Reconciling')?.lastTransitionTime
    if (!since) return
    const wait = `${parent.metadata.uid} ${since}`
    const seconds = (now.getTime() - Date.parse(since)) / 1000
    if (this.#counted.has(wait) || !(seconds >= 0)) return
    this.#counted.add(wait)
    if (this.#counted.size > REMEMBERED) this.#counted.delete(this.#counted.values().next().value as string)
    this.#metrics.timeToReady.observe({ hook }, seconds)
  }
}
