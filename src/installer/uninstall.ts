import { setTimeout as sleep } from 'node:timers/promises'
import { describe, isTerminating, type Kind, listSome } from 'leasehold/sdk'
import {
  dependantsOf,
  isClusterWide,
  Package,
  type Result,
  type Task,
  targetNamespaceOf,
} from '../../hooks/addon/index.ts'
import { Crd, crdsOf, endConversion } from './crds.ts'
import { kindsOfCrd } from './discovery.ts'
import { idOf, is, type Manifest } from './manifest.ts'
import { wasOrphaned } from './orphaning.ts'
import { Refusal } from './refusal.ts'
import { Release } from './release.ts'
import { readAddon, readNeighbours, type Session } from './session.ts'
import { deleteClaims, setClaimsAside } from './volumes.ts'

const FIRST_PAUSE_MS = 1000
const LONGEST_PAUSE_MS = 15_000

interface Custom {
  crd: Manifest
  kind: Kind<Manifest>
  object: Manifest
}

async function customResources({ client }: Session, crds: readonly Manifest[]): Promise<Custom[]> {
  const found: Custom[] = []
  for (const crd of crds) {
    const [kind] = kindsOfCrd(crd)
    if (kind) for (const object of await client.list(kind)) found.push({ crd, kind, object })
  }
  return found
}

function awaited({ object }: Custom): string {
  const finalizers = object.metadata.finalizers?.join(', ')
  if (!finalizers) return `${describe(object)} to be deleted, since reading it needs the operator's conversion webhook`
  return isTerminating(object)
    ? `${describe(object)} to finish its finalizer ${finalizers}`
    : `${describe(object)} to be deleted, since its finalizer ${finalizers} needs the operator`
}

/** Whether a CRD's conversion webhook is among these objects. */
function isConvertedBy(objects: readonly Manifest[], { spec }: Manifest): boolean {
  const { name, namespace } = spec.conversion?.webhook?.clientConfig?.service ?? {}
  return objects.some(
    (each) => is(each, '', 'Service') && each.metadata.name === name && each.metadata.namespace === namespace,
  )
}

/** Deletes the custom resources that are to go, and says what the operator must still be there for. */
async function obstacle(session: Session, release: Release, crds: readonly Manifest[]) {
  const { client, addon } = session
  const dependants = dependantsOf(addon, await readNeighbours(session, { below: true }))
  if (dependants.length > 0) return `${listSome(dependants)} to be uninstalled first`
  const objects = (await release.state()).last?.objects ?? []
  const charted = new Set(objects.map(idOf))
  const all = await customResources(session, crds)
  const going = all.filter(
    ({ object }) => !isTerminating(object) && (addon.spec.uninstall.crds === 'Delete' || charted.has(idOf(object))),
  )
  await setClaimsAside(
    session,
    release,
    going.map(({ object }) => object),
  )
  for (const { kind, object } of going) {
    await client.delete(kind, object.metadata)
  }
  const left = going.length > 0 ? await customResources(session, crds) : all
  // Without its webhook such an object could not even be deleted, and would hold its namespace for ever.
  const converted = crds.filter((crd) => crd.spec.versions.length > 1 && isConvertedBy(objects, crd))
  const held = left.filter(({ crd, object }) => object.metadata.finalizers?.length || converted.includes(crd))
  return held.length > 0 ? listSome(held.map(awaited)) : undefined
}

async function ownRelease(session: Session): Promise<Release | undefined> {
  const { client, addon } = session
  const offered = await client.find(Package, { name: addon.spec.package })
  const recorded = addon.metadata.namespace ?? addon.status?.namespace ?? addon.spec.namespace ?? addon.spec.package
  const release = new Release(session, {
    name: addon.metadata.name,
    uid: addon.metadata.uid,
    namespace: offered ? targetNamespaceOf(addon, offered) : recorded,
    package: addon.spec.package,
  })
  return release.state().then(
    () => release,
    (error) => (error instanceof Refusal ? undefined : Promise.reject(error)),
  )
}

/** One that never got to install must leave the CRDs of one that did, be that still there or not. */
async function ownCrds(session: Session, hasRelease: boolean): Promise<Manifest[]> {
  const { client, addon } = session
  if (!isClusterWide(addon) || !(hasRelease || addon.status?.installed)) return []
  const { peers } = await readNeighbours(session)
  const replaced = peers.some(({ spec, status }) => spec.package === addon.spec.package && status?.installed)
  return replaced ? [] : crdsOf(client, addon.spec.package)
}

export async function uninstall(session: Session, task: Task, result: Result): Promise<void> {
  const { client } = session
  if (!isTerminating(session.addon)) throw new Refusal('InvalidTask', 'the add-on is not being deleted')
  if (await wasOrphaned(session)) return
  const release = await ownRelease(session)
  if (!release) return
  const { last, good } = await release.state()
  if (last) result.namespace = release.namespace
  const crds = await ownCrds(session, good !== undefined)
  const deletesCrds = () => crds.length > 0 && session.addon.spec.uninstall.crds === 'Delete'
  for (let pause = FIRST_PAUSE_MS; good || deletesCrds(); pause = Math.min(LONGEST_PAUSE_MS, pause * 1.5)) {
    const what = await obstacle(session, release, crds)
    if (!what) break
    await session.waitingFor(what)
    await sleep(pause)
    // What it deletes can still be changed.
    session.addon = await readAddon(client, task.addon)
  }
  await session.waitingFor(`the objects of ${release.name} to go`)
  for (const crd of crds.filter((each) => isConvertedBy(last?.objects ?? [], each))) await endConversion(client, crd)
  await release.locked(() => release.remove())
  if (session.addon.spec.uninstall.volumes === 'Delete') await deleteClaims(session)
  if (deletesCrds()) for (const { metadata } of crds) await client.delete(Crd, metadata)
}
