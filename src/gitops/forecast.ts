import { isDeepStrictEqual } from 'node:util'
import {
  type CustomizeResponse,
  customize,
  finalize,
  findCondition,
  type Hook,
  type HookRequest,
  type HookResponse,
  isKind,
  isTerminating,
  type KubeObject,
  keeperOf,
  Namespace,
  sync,
  timestamp,
  toObjectMaps,
} from '../sdk/index.ts'
import { appliedChild } from './applying.ts'
import { childChanges } from './fields.ts'
import { valueAt } from './findings.ts'
import { keyOf, type Model, parentUidOf } from './model.ts'

const MOST_ROUNDS = 20

/** Whoever answers for the hooks: this program, or another version's server. */
export interface Answerer {
  customize(hook: Hook, parent: KubeObject): CustomizeResponse | Promise<CustomizeResponse>
  answer(hook: Hook, phase: 'sync' | 'finalize', request: HookRequest): HookResponse | Promise<HookResponse>
}

export function ownAnswerer(now: Date): Answerer {
  return { customize, answer: (hook, phase, request) => ({ sync, finalize })[phase](hook, request, now).response }
}

function areSame(a: readonly KubeObject[] | undefined, b: readonly KubeObject[]): boolean {
  const known = new Set(a)
  return a?.length === b.length && b.every((object) => known.has(object))
}

/** Carries a change through the real hooks to its end, in memory, as if every child that is written came up healthy. */
export class Forecast {
  readonly model: Model
  /** What cannot be foreseen about some parents, by their keys. */
  readonly doubts = new Map<string, { parent: KubeObject; doubt: string }>()
  readonly #hooks: readonly Hook[]
  readonly #answerer: Answerer
  readonly #now: Date
  /** Each parent with its related objects and children, as they were when it last settled. */
  readonly #settledWith = new Map<string, KubeObject[]>()

  constructor(hooks: readonly Hook[], model: Model, answerer: Answerer, now: Date) {
    const isRead = ({ parent }: Hook) =>
      hooks.some(({ behaviour }) => behaviour.related?.some(({ kind }) => kind === parent))
    // A Tier goes before its Tenants, which would otherwise be synced again for its new status.
    this.#hooks = hooks.toSorted((a, b) => Number(isRead(b)) - Number(isRead(a)))
    this.model = model
    this.#answerer = answerer
    this.#now = now
  }

  /** Takes every parent as settled, so that only those which a change reaches are synced. */
  async assumeSettled(): Promise<void> {
    for (const hook of this.#hooks) {
      for (const parent of this.model.list(hook.parent))
        this.#settledWith.set(keyOf(parent), this.#inputs(parent, await this.#relatedTo(hook, parent)))
    }
  }

  delete(object: KubeObject): void {
    if (this.#hooks.some((hook) => isKind(hook.parent, object))) {
      const deletionTimestamp = timestamp(this.#now)
      if (!isTerminating(object)) this.model.put({ ...object, metadata: { ...object.metadata, deletionTimestamp } })
      return
    }
    this.model.remove(object)
    if (isKind(Namespace, object))
      for (const inside of this.model.inNamespace(object.metadata.name)) this.model.remove(inside)
  }

  async settle(): Promise<void> {
    for (let round = 0, busy = true; busy && round < MOST_ROUNDS; round++) {
      busy = false
      for (const hook of this.#hooks) {
        for (const listed of this.model.list(hook.parent)) busy = (await this.#visit(hook, listed)) || busy
      }
    }
  }

  async #relatedTo(hook: Hook, parent: KubeObject): Promise<KubeObject[]> {
    return this.model.related(await this.#answerer.customize(hook, parent))
  }

  /** A child can change by itself, if it is a parent too. */
  #inputs(parent: KubeObject, related: readonly KubeObject[]): KubeObject[] {
    return [parent, ...related, ...this.model.childrenOf(parent)]
  }

  async #visit(hook: Hook, listed: KubeObject): Promise<boolean> {
    const parent = this.model.get(listed)
    if (!parent) return false
    const related = await this.#relatedTo(hook, parent)
    if (areSame(this.#settledWith.get(keyOf(parent)), this.#inputs(parent, related))) return false
    const settled = await this.#converge(hook, parent, related)
    this.#settledWith.set(keyOf(parent), this.#inputs(settled, related))
    return true
  }

  async #converge(hook: Hook, given: KubeObject, relatedObjects: KubeObject[]): Promise<KubeObject> {
    const related = toObjectMaps(relatedObjects)
    const finalizing = isTerminating(given)
    let parent = given
    for (let round = 0; round < MOST_ROUNDS; round++) {
      const children = this.#childrenOf(hook, parent)
      const request = { parent, children: toObjectMaps(children), related, finalizing }
      const response = await this.#answerer.answer(hook, finalizing ? 'finalize' : 'sync', request)
      if (finalizing && response.finalized) return this.#collect(parent)
      const wrote = this.#apply(hook, parent, children, response.children)
      const status = JSON.parse(JSON.stringify(response.status))
      if (!isDeepStrictEqual(status, valueAt(parent, ['status'])))
        parent = this.model.put({ ...parent, status } as KubeObject)
      else if (!wrote && !finalizing) return parent
      else if (!wrote) {
        const doubt = `what follows cannot be foreseen: its deletion is ${findCondition(status, 'Ready')?.message}`
        this.doubts.set(keyOf(parent), { parent, doubt })
        return this.#collect(parent)
      }
    }
    this.doubts.set(keyOf(parent), { parent, doubt: `the hook still changed its answer after ${MOST_ROUNDS} syncs` })
    return parent
  }

  #childrenOf({ behaviour }: Hook, parent: KubeObject): KubeObject[] {
    return this.model.childrenOf(parent).filter((child) => behaviour.children.some(({ kind }) => isKind(kind, child)))
  }

  /** The parent goes, and the garbage collector takes every child that has no other owner. */
  #collect(parent: KubeObject): KubeObject {
    for (const child of this.model.childrenOf(parent)) if (!keeperOf(child)) this.delete(child)
    this.model.remove(parent)
    return parent
  }

  /** True if anything was written. */
  #apply(hook: Hook, parent: KubeObject, observed: readonly KubeObject[], desired: readonly KubeObject[]): boolean {
    const wanted = new Set(desired.map(keyOf))
    const unwanted = observed.filter((child) => !wanted.has(keyOf(child)) && !isTerminating(child))
    for (const child of unwanted) this.delete(child)
    const written = desired.filter((child) => this.#write(hook, parent, JSON.parse(JSON.stringify(child))))
    return unwanted.length + written.length > 0
  }

  #write(hook: Hook, parent: KubeObject, desired: KubeObject): boolean {
    const rule = hook.behaviour.children.find(({ kind }) => isKind(kind, desired))
    const live = this.model.get(desired)
    if (live && parentUidOf(live) === parent.metadata.uid) {
      const isKeptAlike = !keeperOf(live) === !keeperOf(desired)
      if (rule?.update === 'OnDelete' || (isKeptAlike && childChanges(live, desired).length === 0)) return false
    } else if (live && (live.metadata.labels?.[hook.label] !== parent.metadata.name || this.model.parentOf(live))) {
      // Nothing is taken over, so the parent goes on waiting.
      return false
    }
    this.model.put(appliedChild(rule?.kind, parent, desired, live))
    return true
  }
}
