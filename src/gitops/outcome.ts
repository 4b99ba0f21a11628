import {
  customize,
  describe,
  findCondition,
  type Hook,
  hold,
  isKind,
  isTerminating,
  type KubeObject,
  keeperOf,
  Namespace,
  render,
} from '../sdk/index.ts'
import { type AccessChange, accessOnlyIn, isBinding } from './access.ts'
import { leftOnMember, lostWith } from './elsewhere.ts'
import { childChanges, declaredChanges, type FieldChange } from './fields.ts'
import { valueAt } from './findings.ts'
import type { Forecast } from './forecast.ts'
import { keyOf, parentUidOf, type Snapshot } from './model.ts'

export interface Effect {
  kind: string
  namespace?: string
  name: string
  /** It holds or guards data. */
  data?: boolean
  note?: string
  fields?: FieldChange[]
}

/** In the order of what a reviewer must not miss. */
export interface Outcome {
  deleted: Effect[]
  accessLost: AccessChange[]
  /** Data that an accident could now delete. */
  unprotected: Effect[]
  /** Data that leaves its parent, and stays. */
  kept: Effect[]
  /** Parents that would stall, wait or warn. */
  attention: Effect[]
  accessGained: AccessChange[]
  changed: Effect[]
  created: Effect[]
}

function effect({ kind, metadata: { namespace, name } }: KubeObject, more: Partial<Effect> = {}): Effect {
  return { kind, namespace, name, ...more }
}

function stateOf(parent: KubeObject | undefined): string[] {
  const status = valueAt(parent, ['status'])
  const warnings = valueAt(status, ['warnings'])
  const states = ['Stalled', 'Reconciling'].flatMap((type) => findCondition(status, type) ?? [])
  return [
    ...states.map(({ type, reason, message }) => `${type === 'Stalled' ? 'stalls' : 'waits'} (${reason}): ${message}`),
    ...(valueAt(status, ['restartPending']) ? ['keeps running as it is, and changes at its next start'] : []),
    ...(Array.isArray(warnings) ? warnings.map((warning) => `warns: ${warning}`) : []),
  ]
}

/** Compares a cluster before and after a forecast. */
class Comparison {
  readonly outcome: Outcome
  readonly #hooks: readonly Hook[]
  readonly #before: Snapshot
  readonly #forecast: Forecast
  readonly #now: Date

  constructor(hooks: readonly Hook[], before: Snapshot, forecast: Forecast, now: Date) {
    this.#hooks = hooks
    this.#before = before
    this.#forecast = forecast
    this.#now = now
    const after = forecast.model.snapshot()
    this.outcome = {
      deleted: [],
      accessLost: accessOnlyIn(before, after),
      unprotected: [],
      kept: [],
      attention: [...forecast.doubts.values()].map(({ parent, doubt }) => effect(parent, { note: doubt })),
      accessGained: accessOnlyIn(after, before),
      changed: [],
      created: [],
    }
    for (const [key, old] of before) if (!isTerminating(old)) this.#compare(old, after.get(key))
    for (const [key, object] of after) {
      const old = before.get(key)
      if (!old && !isBinding(object)) this.outcome.created.push(effect(object))
      if (old !== object) this.#watch(old, object)
    }
  }

  #holdsData(object: KubeObject): boolean {
    const isKept = ({ behaviour }: Hook) => behaviour.children.some(({ kind, keep }) => keep && isKind(kind, object))
    return isKind(Namespace, object) || this.#hooks.some(isKept)
  }

  #compare(old: KubeObject, object: KubeObject | undefined): void {
    if (old === object) return
    for (const { name, note } of leftOnMember(old, object)) {
      this.outcome.kept.push({ kind: Namespace.kind, name, data: true, note })
    }
    if (object && object.metadata.uid === old.metadata.uid) this.#edited(old, object)
    else this.#deleted(old, object)
  }

  /** `object` is the namesake that takes its place. */
  #deleted(old: KubeObject, object: KubeObject | undefined): void {
    const loss = lostWith(old)
    // A binding's coming and going are told as access.
    if (object || !isBinding(old)) {
      this.outcome.deleted.push(
        effect(old, { data: loss !== undefined || this.#holdsData(old), note: object ? 'and made again' : loss }),
      )
    }
    if (!object) this.#orphansOf(old)
  }

  #edited(old: KubeObject, object: KubeObject): void {
    if (keeperOf(old) && !keeperOf(object)) this.outcome.unprotected.push(effect(object, { data: true }))
    const fields = parentUidOf(object) ? childChanges(old, hold(object)) : declaredChanges(old, object)
    const shown = fields.filter(({ path }) => !(isBinding(object) && path.startsWith('subjects')))
    const adopted = parentUidOf(old) !== parentUidOf(object) ? this.#forecast.model.parentOf(object) : undefined
    if (shown.length > 0 || adopted) {
      this.outcome.changed.push(effect(object, { fields: shown, note: adopted && `adopted by ${describe(adopted)}` }))
    }
    if (fields.length > 0) this.#unlistedOf(old, object)
  }

  #orphansOf(parent: KubeObject): void {
    for (const child of this.#forecast.model.childrenOf(parent).filter((child) => !isTerminating(child))) {
      this.outcome.kept.push(effect(child, { data: true, note: `outlives ${describe(parent)}` }))
    }
  }

  /** The children that it has, but would no longer make if it started afresh. */
  #unlistedOf(old: KubeObject, parent: KubeObject): void {
    const hook = this.#hooks.find((hook) => isKind(hook.parent, parent))
    if (!hook?.behaviour.children.some(({ keep }) => keep)) return
    const { model } = this.#forecast
    const [was, is] = [old, parent].map(({ apiVersion, kind, metadata, ...rest }) => {
      const afresh = { apiVersion, kind, metadata, spec: valueAt(rest, ['spec']) }
      return render(hook, afresh, { now: this.#now, related: model.related(customize(hook, afresh)) })
    })
    if (!was || !is || is.stall) return
    const listed = new Set(is.children.map(keyOf))
    for (const child of was.children.filter((child) => !listed.has(keyOf(child)))) {
      const staying = model.get(child)
      if (staying && keeperOf(staying) && this.#before.has(keyOf(child))) {
        this.outcome.kept.push(effect(child, { data: true, note: `no longer listed by ${describe(parent)}` }))
      }
    }
  }

  #watch(old: KubeObject | undefined, object: KubeObject): void {
    if (!this.#hooks.some((hook) => isKind(hook.parent, object))) return
    const known = new Set(stateOf(old))
    for (const note of stateOf(object)) if (!known.has(note)) this.outcome.attention.push(effect(object, { note }))
  }
}

export function outcomeOf(hooks: readonly Hook[], before: Snapshot, forecast: Forecast, now: Date): Outcome {
  return new Comparison(hooks, before, forecast, now).outcome
}
