import type { OwnerReference } from 'kubernetes-types/meta/v1.js'
import { hold, identityOf, LAST_APPLIED } from './holding.ts'
import type { ChildRule, Hook } from './hook.ts'
import { KEEPER_NAME, keeperOf, keeperReference } from './keeping.ts'
import { PriorityClass } from './kinds.ts'
import { ObjectSet } from './object-set.ts'
import { describe, isKind, isTerminating, type KubeObject, merged } from './objects.ts'
import { type HookRequest, objectsIn } from './protocol.ts'

export interface Assembly {
  children: readonly KubeObject[]
  discard?: readonly KubeObject[] | undefined
  /** Delete nothing: hold every observed child that `children` leaves out. */
  holdAll?: boolean
  /** Make no child that is not observed already. */
  existingOnly?: boolean
}

/** One parent's observed children, and the rules for what a response may do to them. */
export class Family {
  readonly observed: ObjectSet
  /** Set once the spec is known to be valid. Until then, everything is kept. */
  waived = false
  readonly #hook: Hook
  readonly #parent: KubeObject
  readonly #keeper: OwnerReference | undefined
  readonly #ours: KubeObject[] = []
  /** Objects that Metacontroller shows us for their UID label, though nobody labelled them for this parent. */
  readonly #strangers: KubeObject[] = []

  constructor(hook: Hook, { parent, children }: HookRequest, related: ObjectSet) {
    this.#hook = hook
    this.#parent = parent
    const keeperUid = related.get(PriorityClass, KEEPER_NAME)?.metadata.uid
    this.#keeper = keeperUid ? keeperReference(keeperUid) : undefined
    for (const child of objectsIn(children)) {
      const labelled = child.metadata.labels?.[hook.label] === parent.metadata.name
      ;(labelled ? this.#ours : this.#strangers).push(child)
    }
    this.observed = new ObjectSet(this.#ours, parent.metadata.namespace)
  }

  /** The children of a response: what the hook asked for, and whatever else must not be deleted. */
  assemble({ children, discard, holdAll = false, existingOnly = false }: Assembly): KubeObject[] {
    const response = this.#strangers.filter((stranger) => this.#mustSurvive(stranger)).map((s) => this.#setAside(s))
    const setAside = new ObjectSet(response)
    const listed = new ObjectSet()
    for (const child of children) {
      const desired = this.#mark(child)
      if (listed.match(desired)) throw new Error(`the hook returned ${describe(desired)} twice`)
      listed.add(desired)
      if (!setAside.match(desired) && (!existingOnly || this.observed.match(desired))) response.push(desired)
    }
    const discarded = new ObjectSet(holdAll ? [] : discard)
    for (const child of this.#ours) {
      if (!listed.match(child) && !discarded.match(child) && this.#stays(child, holdAll))
        response.push(this.#hold(child))
    }
    return response
  }

  /** The children that a deleted parent must wait for: those still to go, and those still to gain the keeper. */
  unfinished(response: readonly KubeObject[]): KubeObject[] {
    const staying = new ObjectSet(response)
    return [...this.#ours, ...this.#strangers].filter((child) => {
      if (isTerminating(child)) return !this.#isKept(child)
      return !(staying.match(child) && keeperOf(child))
    })
  }

  #ruleFor(object: KubeObject): ChildRule | undefined {
    return this.#hook.behaviour.children.find((rule) => isKind(rule.kind, object))
  }

  #isKept(child: KubeObject): boolean {
    return !this.waived && this.#mustSurvive(child)
  }

  /** A kind that we do not know comes from a newer CompositeController, whose hook may well keep it. */
  #mustSurvive(child: KubeObject): boolean {
    const rule = this.#ruleFor(child)
    return !rule || rule.keep === true
  }

  #stays(child: KubeObject, holdAll: boolean): boolean {
    if (isTerminating(child)) return false
    return holdAll ? !this.#ruleFor(child)?.grants : this.#isKept(child)
  }

  #hold(child: KubeObject): KubeObject {
    const rule = this.#ruleFor(child)
    if (!rule) return this.#withKeeper(hold(child), keeperOf(child))
    return this.#mark(rule.update === 'OnDelete' && !rule.keep ? identityOf(child) : hold(child))
  }

  /** Leaving a stranger out would delete it, so one that may hold data is listed by name alone. */
  #setAside(stranger: KubeObject): KubeObject {
    return this.#withKeeper(identityOf(stranger), this.#keeper ?? keeperOf(stranger))
  }

  #mark(child: KubeObject): KubeObject {
    const rule = this.#ruleFor(child)
    if (!rule) throw new Error(`the hook returned ${describe(child)}, which is not of one of its child kinds`)
    const { name, namespace } = this.#parent.metadata
    const labels: Record<string, string> = merged(child.metadata.labels, undefined)
    labels[this.#hook.label] = name
    const metadata = merged(child.metadata, { labels })
    if (namespace && rule.kind.namespaced) metadata.namespace ??= namespace
    const marked = merged(child, { metadata })
    const observed = this.observed.match(marked)
    // Were the whole map to leave the response, dynamic-apply would remove other people's annotations with ours.
    if (observed?.metadata.annotations?.[LAST_APPLIED]?.includes('"annotations":')) metadata.annotations ??= {}
    if (!rule.keep) return marked
    return this.#withKeeper(marked, this.waived ? undefined : (this.#keeper ?? keeperOf(observed ?? marked)))
  }

  #withKeeper(child: KubeObject, keeper: OwnerReference | undefined): KubeObject {
    // An empty list drops the keeper; an absent one would drop Metacontroller's own reference too.
    child.metadata.ownerReferences = keeper ? [keeper] : []
    return child
  }
}
