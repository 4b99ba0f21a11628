import { GUARD_NAME } from '../../hooks/tenant/index.ts'
import { admittedPod } from '../capacity/admitted.ts'
import type { SourceDocument } from '../files/index.ts'
import { RelatedIndex } from '../files/related-index.ts'
import { StalledDocument } from '../files/render-documents.ts'
import {
  type AdmissionPolicy,
  apiGroup,
  customize,
  describe,
  type Hook,
  isKind,
  type Kind,
  type KubeObject,
  LimitRange,
  Namespace,
  ObjectSet,
  Pod,
  type Rendering,
  ResourceQuota,
  render,
  type Stall,
} from '../sdk/index.ts'
import { objectionsOf } from './admission.ts'
import { Ledger } from './budgets.ts'
import { type Declared, declarableKinds, declaredIn, installedNamespaces } from './declared.ts'
import { type Findings, placeOf, valueAt } from './findings.ts'
import { checkNamespaces } from './namespaces.ts'
import { allStalls, salvaged } from './stalls.ts'

const SYSTEM_NAMESPACES = ['default', 'kube-system', 'leasehold-system']

/** Checks one cluster's objects against each other, by running the hooks and policies that the cluster would. */
class Rehearsal {
  readonly #findings: Findings
  readonly #now: Date
  readonly #policies: AdmissionPolicy[]
  readonly #related: RelatedIndex
  readonly #children = new ObjectSet()
  readonly #makers = new Map<KubeObject, Declared>()
  readonly #ledgers = new Map<KubeObject, Ledger>()
  /** The kinds of which some object has a fault of its own. */
  readonly #faulty = new Set<string>()

  constructor(hooks: readonly Hook[], declared: readonly Declared[], now: Date, findings: Findings) {
    this.#findings = findings
    this.#now = now
    this.#policies = hooks.flatMap((hook) => hook.behaviour.policies ?? [])
    this.#related = new RelatedIndex(declarableKinds(hooks), [
      ...installedNamespaces(hooks),
      ...declared.map(({ object }) => object),
    ])
    for (const { kind, faults } of declared) if (faults.length > 0) this.#faulty.add(kind.kind)
  }

  render(hook: Hook, entry: Declared): { stalls: Stall[]; children: KubeObject[] } {
    const attempt = (parent: KubeObject): Rendering =>
      render(hook, parent, { now: this.#now, related: this.#related.select(customize(hook, parent)) })
    const { document, object, faults } = entry
    if (faults.length > 0) {
      const { stall } = attempt(salvaged(hook, object, faults))
      const isReference = hook.behaviour.related?.some(({ kind }) => stall?.reason === `${kind.kind}NotFound`)
      return { stalls: stall && isReference ? [stall] : [], children: [] }
    }
    const { stall, status, children } = attempt(object)
    for (const warning of Array.isArray(status.warnings) ? status.warnings : []) {
      this.#findings.at('warning', document, 'Warning', String(warning))
    }
    if (stall) this.#faulty.add(hook.parent.kind)
    else for (const child of children) this.#place(child, entry)
    return { stalls: allStalls(object, stall, attempt), children: stall ? [] : children }
  }

  /** A Tier's fault is told at the Tier, not again at each of its Tenants. */
  isEcho({ reason }: Stall): boolean {
    return reason.endsWith('Invalid') && this.#faulty.has(reason.slice(0, -'Invalid'.length))
  }

  admit({ document, kind, object }: Declared, children: readonly KubeObject[]): void {
    for (const [policy, stall] of this.#objections(kind, object)) {
      this.#findings.add(policy.action === 'Warn' ? 'warning' : 'error', new StalledDocument(document, stall))
    }
    const { namespace } = object.metadata
    if (!namespace) return
    const limits = this.#children.get(LimitRange, GUARD_NAME, namespace)
    const admitted = children.map((child) =>
      isKind(Pod, child) && child.spec ? { ...child, spec: admittedPod(child.spec, limits) } : child,
    )
    // Only a warning, since a cluster's webhooks may change a pod before it is judged.
    for (const pod of admitted.filter((child) => isKind(Pod, child))) {
      for (const [, { reason, detail }] of this.#objections(Pod, pod)) {
        this.#findings.at('warning', document, reason, `its ${describe(pod)} breaks ${detail}`)
      }
    }
    const quota = this.#children.get(ResourceQuota, GUARD_NAME, namespace)
    if (!quota) return
    const ledger = this.#ledgers.get(quota) ?? new Ledger(quota)
    this.#ledgers.set(quota, ledger)
    ledger.charge(document, `count/${kind.plural}.${apiGroup(kind)}`, admitted, this.#findings)
  }

  #objections(kind: Kind, object: KubeObject): [AdmissionPolicy, Stall][] {
    const { namespace = '' } = object.metadata
    const creation = {
      kind,
      // CEL has no undefined.
      object: JSON.parse(JSON.stringify(object)),
      namespace: this.#children.get(Namespace, namespace),
      param: (kind: Kind, name: string) => this.#children.get(kind, name, namespace),
    }
    return this.#policies.flatMap((policy) =>
      objectionsOf(policy, creation).map((stall): [AdmissionPolicy, Stall] => [policy, stall]),
    )
  }

  #place(child: KubeObject, entry: Declared): void {
    const namesake = this.#children.match(child)
    const other = namesake && this.#makers.get(namesake)
    // Two Tenants can share a child only by sharing a namespace, which is told in plainer words.
    if (other && entry.kind.namespaced) {
      const detail = `its ${describe(child)} is also made by ${describe(other.object)} at ${placeOf(other.document)}`
      this.#findings.at('error', entry.document, 'NameTaken', detail, ['metadata', 'name'])
    }
    if (other) return
    this.#children.add(child)
    this.#makers.set(child, entry)
    this.#related.set(child)
  }
}

/** Adds every fault of one cluster's documents to `findings`, and returns the objects that it checked. */
export function validate(
  hooks: readonly Hook[],
  documents: readonly SourceDocument[],
  now: Date,
  findings: Findings,
): Declared[] {
  const declared = declaredIn(hooks, documents, findings)
  const installed = installedNamespaces(hooks)
  checkNamespaces(declared, [...SYSTEM_NAMESPACES, ...installed.map(({ metadata }) => metadata.name)], findings)

  const rehearsal = new Rehearsal(hooks, declared, now, findings)
  const outcomes = hooks.flatMap((hook) =>
    declared.filter(({ kind }) => kind === hook.parent).map((entry) => ({ entry, ...rehearsal.render(hook, entry) })),
  )
  for (const { entry, stalls, children } of outcomes) {
    for (const stall of stalls.filter((stall) => !rehearsal.isEcho(stall))) {
      findings.add('error', new StalledDocument(entry.document, stall))
    }
    const isPlaced = !entry.kind.namespaced || valueAt(entry.document.value, ['metadata', 'namespace'])
    if (entry.faults.length === 0 && isPlaced) rehearsal.admit(entry, children)
  }
  return declared
}
