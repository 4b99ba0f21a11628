import { setTimeout as sleep } from 'node:timers/promises'
import { CompositeController } from '../../manifests/composite-controller.ts'
import { CustomResourceDefinition, kindsOf } from '../../manifests/crd.ts'
import { describe, type Hook, isKind, type Kind, type KubeObject, listSome, PriorityClass } from '../../sdk/index.ts'
import { controllerOf, KEEPER_NAME, keeperOf, keeperReference } from '../../sdk/keeping.ts'
import type { Client } from '../client.ts'
import { ignoring } from '../errors.ts'
import { inParallel } from '../tenants/collections.ts'
import type { Installed } from './inventory.ts'
import { listIfServed } from './kinds.ts'
import { holdsData, type UninstallPlan } from './uninstall-plan.ts'

const FINALIZER = 'metacontroller.io/compositecontroller-'
/** A shared Metacontroller finishes the syncs that it has begun, and one of them may add a finalizer. */
const SETTLING_MS = 2000

export interface Uninstalling {
  client: Client
  hooks: readonly Hook[]
  plan: UninstallPlan
  /** When to stop waiting. Every step is safe to repeat. */
  deadline: number
  report(step: string): void
}

async function untilNone({ deadline }: Uninstalling, remaining: () => Promise<KubeObject[]>): Promise<void> {
  for (let left = await remaining(); left.length > 0; left = await remaining()) {
    if (Date.now() > deadline)
      throw new Error(`still waiting for ${listSome(left.map(describe))}; run this again to go on`)
    await sleep(250)
  }
}

async function remove(work: Uninstalling, items: Installed[], propagationPolicy: 'Background' | 'Foreground') {
  const { client } = work
  await inParallel(items, ({ kind, object }) => client.delete(kind, object.metadata, { propagationPolicy }))
  const stillThere = ({ kind, object }: Installed) => client.get(kind, object.metadata).catch(ignoring(404))
  await untilNone(work, async () => (await inParallel(items, stillThere)).filter((object) => object !== undefined))
}

async function everyObject(client: Client, kinds: Kind[], labelSelector?: string): Promise<Installed[]> {
  const lists = await inParallel(kinds, async (kind) =>
    (await listIfServed(client, kind, labelSelector)).map((object) => ({ kind, object })),
  )
  return lists.flat()
}

/** Takes our finalizers off, and returns the parents that had one. */
async function release({ client, plan }: Uninstalling): Promise<KubeObject[]> {
  const names = plan.controllers.map(({ metadata }) => FINALIZER + metadata.name)
  const isOurs = (finalizer: string) => finalizer.startsWith(`${FINALIZER}leasehold-`) || names.includes(finalizer)
  const held = (await everyObject(client, plan.parentKinds)).filter(({ object }) =>
    object.metadata.finalizers?.some(isOurs),
  )
  await inParallel(held, ({ kind, object: { metadata } }) => {
    const { resourceVersion, finalizers = [] } = metadata
    const patch = { metadata: { resourceVersion, finalizers: finalizers.filter((finalizer) => !isOurs(finalizer)) } }
    return client.patch(kind, metadata, patch).catch(ignoring(404, 409))
  })
  return held.map(({ object }) => object)
}

/** Stops what runs, lets go of every parent, and removes the accounts. No parent or child is changed otherwise. */
export async function uninstall(work: Uninstalling): Promise<void> {
  const { client, plan, report } = work
  await remove(work, plan.programs, 'Foreground')
  report('Stopped the programs.')
  // Once the controllers are gone, nothing records which kinds other people's hooks served.
  await release(work)
  await remove(
    work,
    plan.controllers.map((object) => ({ kind: CompositeController, object })),
    'Background',
  )
  if (plan.controllers.length > 0) await sleep(SETTLING_MS)
  await untilNone(work, () => release(work))
  report('Removed the controllers and their finalizers.')
  for (const { kind, object } of plan.machinery) await client.delete(kind, object.metadata)
  report('Removed the accounts and their rights.')
  const empty: Installed[] = []
  for (const item of plan.namespaces) {
    if (await holdsData(client, item.object.metadata.name))
      report(`Kept ${describe(item.object)}: it holds Secrets, claims or accounts of yours.`)
    else empty.push(item)
  }
  await remove(work, empty, 'Background')
}

/** Every object of our kinds, in the form in which it can be applied again. */
export async function ourObjects(client: Client, hooks: readonly Hook[]): Promise<KubeObject[]> {
  const stored = await everyObject(
    client,
    hooks.flatMap((hook) => kindsOf(hook, hooks)),
  )
  return stored.map(({ object }) => {
    const { apiVersion, kind, metadata, spec } = object as KubeObject & { spec: unknown }
    const { name, namespace, labels, annotations } = metadata
    return { apiVersion, kind, metadata: { name, namespace, labels, annotations }, spec }
  })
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

/** After `uninstall`: ends members' access, and only then removes what guarded it. Namespaces and claims stay. */
export async function removeGuards(work: Uninstalling): Promise<void> {
  const { client, hooks, plan, report } = work
  for (const hook of hooks) {
    await keepEverything(client, hook)
    const granting = hook.behaviour.children.filter(({ grants }) => grants).map(({ kind }) => kind)
    await remove(work, await everyObject(client, granting, hook.label), 'Background')
  }
  report("Ended members' access.")
  const crds = plan.guards.filter(({ object }) => isKind(CustomResourceDefinition, object))
  await remove(work, crds, 'Background')
  for (const { kind, object } of plan.guards) await client.delete(kind, object.metadata)
  report('Removed the CRDs, roles and policies.')
}
