import { setTimeout as sleep } from 'node:timers/promises'
import { CompositeController } from '../../manifests/composite-controller.ts'
import { describe, type Hook, type Kind, type KubeObject, listSome } from '../../sdk/index.ts'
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

export async function untilNone({ deadline }: Uninstalling, remaining: () => Promise<KubeObject[]>): Promise<void> {
  for (let left = await remaining(); left.length > 0; left = await remaining()) {
    if (Date.now() > deadline)
      throw new Error(`still waiting for ${listSome(left.map(describe))}; run this again to go on`)
    await sleep(250)
  }
}

export async function remove(work: Uninstalling, items: Installed[], propagationPolicy: 'Background' | 'Foreground') {
  const { client } = work
  await inParallel(items, ({ kind, object }) => client.delete(kind, object.metadata, { propagationPolicy }))
  const stillThere = ({ kind, object }: Installed) => client.get(kind, object.metadata).catch(ignoring(404))
  await untilNone(work, async () => (await inParallel(items, stillThere)).filter((object) => object !== undefined))
}

export async function everyObject(client: Client, kinds: Kind[], labelSelector?: string): Promise<Installed[]> {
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
