import { setTimeout as sleep } from 'node:timers/promises'
import { describe, isTerminating, type Kind, listSome } from 'leasehold/sdk'
import { dependantsOf, isClusterWide, Package, type Task, targetNamespaceOf } from '../../hooks/addon/index.ts'
import { Crd, crdsOf } from './crds.ts'
import { kindsOfCrd } from './discovery.ts'
import { idOf, type Manifest } from './manifest.ts'
import { Refusal } from './refusal.ts'
import { Release } from './release.ts'
import { readAddon, readNeighbours, type Session } from './session.ts'
import { deleteClaims, setClaimsAside } from './volumes.ts'

const FIRST_PAUSE_MS = 1000
const LONGEST_PAUSE_MS = 15_000

interface Custom {
  kind: Kind<Manifest>
  object: Manifest
}

async function customResources({ client }: Session, crds: readonly Manifest[]): Promise<Custom[]> {
  const found: Custom[] = []
  for (const crd of crds) {
    const [kind] = kindsOfCrd(crd)
    if (kind) for (const object of await client.list(kind)) found.push({ kind, object })
  }
  return found
}

function awaited({ object }: Custom): string {
  const finalizers = object.metadata.finalizers?.join(', ')
  return isTerminating(object)
    ? `${describe(object)} to finish its finalizer ${finalizers}`
    : `${describe(object)} to be deleted, since its finalizer ${finalizers} needs the operator`
}

/** Deletes the custom resources that are to go, and says what the operator must still be there for. */
async function obstacle(session: Session, release: Release, crds: readonly Manifest[], namespaces: Set<string>) {
  const { client, addon } = session
  const dependants = dependantsOf(addon, await readNeighbours(session, { below: true }))
  if (dependants.length > 0) return `${listSome(dependants)} to be uninstalled first`
  const charted = new Set((await release.state()).last?.objects.map(idOf))
  const all = await customResources(session, crds)
  const going = all.filter(
    ({ object }) => !isTerminating(object) && (addon.spec.uninstall.crds === 'Delete' || charted.has(idOf(object))),
  )
  await setClaimsAside(
    session,
    release.name,
    going.map(({ object }) => object),
  )
  for (const { kind, object } of going) {
    if (object.metadata.namespace) namespaces.add(object.metadata.namespace)
    await client.delete(kind, object.metadata)
  }
  const left = going.length > 0 ? await customResources(session, crds) : all
  const held = left.filter(({ object }) => object.metadata.finalizers?.length)
  return held.length > 0 ? listSome(held.map(awaited)) : undefined
}

async function ownRelease(session: Session): Promise<Release | undefined> {
  const { client, addon } = session
  const offered = await client.find(Package, { name: addon.spec.package })
  const namespace = offered ? targetNamespaceOf(addon, offered) : (addon.metadata.namespace ?? addon.status?.namespace)
  const release = new Release(session, {
    name: addon.metadata.name,
    namespace: namespace as string,
    package: addon.spec.package,
  })
  return release.state().then(
    () => release,
    (error) => (error instanceof Refusal ? undefined : Promise.reject(error)),
  )
}

export async function uninstall(session: Session, task: Task): Promise<void> {
  const { client } = session
  if (!isTerminating(session.addon)) throw new Refusal('InvalidTask', 'the add-on is not being deleted')
  const release = await ownRelease(session)
  if (!release) return
  const { peers } = await readNeighbours(session)
  // One that never got to install must leave the CRDs of one that did.
  const replaced = peers.some(({ spec, status }) => spec.package === session.addon.spec.package && status?.installed)
  const crds = isClusterWide(session.addon) && !replaced ? await crdsOf(client, session.addon.spec.package) : []
  const namespaces = new Set([release.namespace])
  for (let pause = FIRST_PAUSE_MS; (await release.state()).good; pause = Math.min(LONGEST_PAUSE_MS, pause * 1.5)) {
    const what = await obstacle(session, release, crds, namespaces)
    if (!what) break
    await session.waitingFor(what)
    await sleep(pause)
    // What it deletes can still be changed.
    session.addon = await readAddon(client, task.addon)
  }
  await session.waitingFor(`the objects of ${release.name} to go`)
  await release.locked(() => release.remove())
  const { volumes, crds: crdFate } = session.addon.spec.uninstall
  if (volumes === 'Delete') await deleteClaims(session, namespaces)
  if (crdFate === 'Delete') for (const { metadata } of crds) await client.delete(Crd, metadata)
}
