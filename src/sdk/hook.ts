import type { Static, TObject } from '@sinclair/typebox'
import type { PolicyRule } from 'kubernetes-types/rbac/v1.js'
import { type AdmissionPolicy, bindingsOf } from './admission.ts'
import type { Reasons, State } from './conditions.ts'
import { type CustomKind, defineKind, type KindDefinition, type Resource } from './custom-kind.ts'
import { KEEPER_NAME } from './keeping.ts'
import { PriorityClass, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding } from './kinds.ts'
import type { ObjectSet } from './object-set.ts'
import { apiGroup, type Kind, type KubeObject } from './objects.ts'
import type { Selection } from './protocol.ts'
import { takeoverPolicies } from './takeover-policies.ts'

export interface ChildRule {
  kind: Kind
  /** It holds or guards data: it outlives its parent, and leaves the response only when the hook discards it. */
  keep?: boolean
  /** It grants access, so a stall never replays it: it stays only as `onStall` returns it. */
  grants?: boolean
  /** `OnDelete` leaves an existing child alone until it is deleted. The default is `InPlace`. */
  update?: 'InPlace' | 'OnDelete'
  /** Whoever may edit a child that has lost its parent may link it to the new parent of the same name. */
  relinkable?: boolean
  /** One of the hook's own policies guards its status, which is written too often to be looked at twice. */
  ownStatusPolicy?: boolean
}

export interface RelatedRule<Spec> {
  kind: Kind
  /** Metacontroller asks again only when the spec changes. Undefined selects nothing; `{}` selects everything. */
  select(parent: Resource<Spec>): Selection | undefined
  /** Offer it to `finalize` too. The parent then cannot be deleted while the kind's CRD is gone. */
  whileDeleting?: boolean
}

export interface FinalizeContext<Spec, Status = unknown> {
  parent: Resource<Spec, Status>
  /** The children that are really this parent's. Strangers that only carry its UID are not among them. */
  observed: ObjectSet
  now: Date
}

export interface SyncContext<Spec, Status = unknown> extends FinalizeContext<Spec, Status> {
  related: ObjectSet
}

export interface SyncResult<Status> {
  state: State
  /** The SDK adds the parent's label and the keeper. An observed child left out is deleted, unless its kind is kept. */
  children: KubeObject[]
  /** Observed children of kept kinds to delete. */
  discard?: KubeObject[]
  status?: Status
  resyncAfterSeconds?: number
}

export interface FinalizeResult<Status> {
  /** Children that must stay for now. The parent goes once none is listed and only kept children are left. */
  children?: KubeObject[]
  discard?: KubeObject[]
  status?: Partial<Status>
  /** Keeps the parent, with or without children, and says why. */
  waitingFor?: string
}

export interface StallResult<Status> {
  /** New forms for observed children; the rest are held. A stall makes no new child. */
  children?: KubeObject[]
  /** Laid over the previous status. */
  status?: Partial<Status>
}

export interface HookBehaviour<Spec, Status> {
  /** Left out of the base install: a kustomize component enables it, so that its caches cost nothing until then. */
  optional?: boolean
  /** The name of an earlier optional hook, whose component this one joins. */
  partOf?: string
  children: ChildRule[]
  related?: RelatedRule<Spec>[]
  /** What Metacontroller needs beyond its rights on the parent, child and related kinds. */
  rights?: PolicyRule[]
  /** Admission policies to install beside the two that every hook gets. No child is made before they are bound. */
  policies?: AdmissionPolicy[]
  /** Other cluster-scoped objects to install with the hook, such as ClusterRoles. */
  installs?: KubeObject[]
  /** The reasons of its conditions, for the reference page. Those that the SDK gives need no entry. */
  reasons?: Reasons
  /** Pure: the same context gives the same result. Throw a `Stall` when the parent cannot be served. */
  sync(context: SyncContext<Spec, Status>): SyncResult<Status>
  /** Called while the parent is being deleted. Only related kinds marked `whileDeleting` are sure to be offered. */
  finalize?(context: SyncContext<Spec, Status>): FinalizeResult<Status>
  /** What must go on while children are held, such as revoking access. The spec may be invalid, so it is untyped. */
  onStall?(context: FinalizeContext<unknown, Status>): StallResult<Status>
  /** True when the parent's owner has asked for kept children to be treated like any others. */
  waivesKeeping?(parent: Resource<Spec>): boolean
}

export interface HookDefinition<Spec extends TObject, Status extends TObject>
  extends KindDefinition<Spec>,
    HookBehaviour<Static<Spec>, Static<Status>> {
  /** The hook's own status fields. The SDK adds `conditions` and `observedGeneration`. */
  status?: Status
}

export interface Hook<Spec = unknown, Status = unknown> {
  /** The first step of its routes: `tenant`, `virtual-cluster`. */
  name: string
  /** The name of its CompositeController, and the start of its other installed objects' names. */
  installName: string
  /** The label that names the parent on each child. */
  label: string
  parent: CustomKind<Spec, Status>
  statusSchema: TObject | undefined
  behaviour: HookBehaviour<Spec, Status>
  /** What must exist before it makes a child. */
  prerequisites: { kind: Kind; names: string[] }[]
  /** Every admission policy that is installed with it. */
  policies: AdmissionPolicy[]
}

/** One value from which the routes, CRDs, CompositeController, RBAC, policies and OpenAPI document are derived. */
export function defineHook<Spec extends TObject, Status extends TObject>(
  definition: HookDefinition<Spec, Status>,
): Hook<Static<Spec>, Static<Status>> {
  const parent = defineKind<Spec, Static<Status>>(definition)
  const group = apiGroup(parent)
  const name = parent.kind.replace(/(?<=[a-z0-9])(?=[A-Z])/g, '-').toLowerCase()
  const installName = `${group.split('.')[0]}-${name}`
  const label = `${group}/${name}`
  const takeover = takeoverPolicies({ parent, label, prefix: installName, children: definition.children })
  const policies = [...takeover, ...(definition.policies ?? [])]
  // A hook's own policies are too large to send with every request, so their bindings stand for them.
  const prerequisites = [
    { kind: PriorityClass, names: definition.children.some((child) => child.keep) ? [KEEPER_NAME] : [] },
    { kind: ValidatingAdmissionPolicy, names: takeover.map((policy) => policy.name) },
    {
      kind: ValidatingAdmissionPolicyBinding,
      names: policies
        .filter(({ action }) => action !== 'Warn')
        .flatMap(bindingsOf)
        .map((binding) => binding.name),
    },
  ]
  return {
    name,
    installName,
    label,
    parent,
    statusSchema: definition.status,
    behaviour: definition,
    prerequisites: prerequisites.filter(({ names }) => names.length > 0),
    policies,
  }
}
