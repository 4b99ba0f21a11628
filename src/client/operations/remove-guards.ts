import { tenantHook } from '../../../hooks/tenant/index.ts'
import { CustomResourceDefinition, kindsOf } from '../../manifests/crd.ts'
import {
  describe,
  type Hook,
  isKind,
  isTerminating,
  type KubeObject,
  listSome,
  Namespace,
  PriorityClass,
  RoleBinding,
  ValidatingAdmissionPolicyBinding,
} from '../../sdk/index.ts'
import { controllerOf, KEEPER_NAME, keeperOf, keeperReference } from '../../sdk/keeping.ts'
import type { Client } from '../client.ts'
import { ignoring, isApiError } from '../errors.ts'
import { byName, inParallel } from '../tenants/collections.ts'
import type { Installed } from './inventory.ts'
import { everyObject, remove, type Uninstalling, untilNone } from './uninstall.ts'

// `uninstall --all`: what is left to do once nothing of ours runs.

/** What these made is not among their children, so only their own hooks can take it back. */
const REACH_FURTHER = ['Addon', 'ClusterAddon', 'FleetTenant', 'TenantPlacement']

export interface Belongings {
  /** Every object of our kinds. */
  objects: KubeObject[]
  /** Those that members and charts made. With the policies gone, nothing would bound the rights that they give. */
  bindings: Installed[]
}

export async function belongings(client: Client, hooks: readonly Hook[]): Promise<Belongings> {
  const stored = await everyObject(
    client,
    hooks.flatMap((hook) => kindsOf(hook, hooks)),
  )
  const objects = stored.map(({ object }) => object).filter((object) => !isTerminating(object))
  const busy = stored.filter(({ kind }) => REACH_FURTHER.includes(kind.kind)).map(({ object }) => describe(object))
  if (busy.length > 0) {
    throw new Error(`nothing was changed: delete ${listSome(busy)} first, while Leasehold runs, or leave out --all`)
  }
  const tenants = byName(await client.list(Namespace, { labelSelector: tenantHook.label }))
  const notOurs = hooks.map(({ label }) => `!${label}`).join()
  const bindings = await everyObject(client, [RoleBinding], notOurs)
  return { objects, bindings: bindings.filter(({ object }) => tenants.has(object.metadata.namespace ?? '')) }
}

/** In the form in which it can be applied again. */
export function asManifest({ metadata, ...object }: KubeObject & { status?: unknown }): KubeObject {
  const { apiVersion, kind, status: _, ...fields } = object
  const { name, namespace, labels, annotations } = metadata
  return { apiVersion, kind, metadata: { name, namespace, labels, annotations }, ...fields }
}

/** Under `deletionPolicy: Delete` data has no keeper, and would go with the CRD. */
async function keepEverything(client: Client, hook: Hook): Promise<void> {
  const keeper = keeperReference((await client.get(PriorityClass, { name: KEEPER_NAME })).metadata.uid as string)
  const kinds = hook.behaviour.children.filter(({ keep }) => keep).map(({ kind }) => kind)
  const owned = (await everyObject(client, kinds, hook.label)).filter(
    ({ object }) => controllerOf(object) && !keeperOf(object),
  )
  const patch = [{ op: 'add', path: '/metadata/ownerReferences/-', value: keeper }]
  await inParallel(owned, ({ kind, object }) => client.patch(kind, object.metadata, patch).catch(ignoring(404)))
}

/** A policy may guard a CRD, and holds for a moment after its binding is gone. */
async function refusedDeletions(client: Client, crds: Installed[]): Promise<KubeObject[]> {
  const tried = await inParallel(crds, ({ kind, object }) =>
    client.delete(kind, object.metadata, { dryRun: true }).then(
      () => [],
      (error) => (isApiError(error, 403) ? [object] : Promise.reject(error)),
    ),
  )
  return tried.flat()
}

/** Ends all access in tenants' namespaces, and only then removes what guarded it. Namespaces and claims stay. */
export async function removeGuards(work: Uninstalling, { bindings }: Belongings): Promise<void> {
  const { client, hooks, plan, report } = work
  for (const hook of hooks) {
    await keepEverything(client, hook)
    const granting = hook.behaviour.children.filter(({ grants }) => grants).map(({ kind }) => kind)
    await remove(work, await everyObject(client, granting, hook.label), 'Background')
  }
  await remove(work, bindings, 'Background')
  report("Ended members' access.")
  const crds = plan.guards.filter(({ object }) => isKind(CustomResourceDefinition, object))
  const guardingCrds = hooks
    .flatMap(({ policies }) => policies)
    .filter(({ match }) => match.some(({ resources }) => resources.includes(CustomResourceDefinition.plural)))
  for (const { name } of guardingCrds) await client.delete(ValidatingAdmissionPolicyBinding, { name })
  await untilNone(work, () => refusedDeletions(client, crds))
  await remove(work, crds, 'Background')
  for (const { kind, object } of plan.guards) await client.delete(kind, object.metadata)
  report('Removed the CRDs, roles and policies.')
}
