import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { type Kind, typeOf } from 'leasehold/sdk'
import { jobNamespaceOf } from '../../hooks/addon/index.ts'
import { ignoring } from '../client/errors.ts'
import type { Manifest } from './manifest.ts'
import type { Session } from './session.ts'

const Lease: Kind<Manifest> = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  plural: 'leases',
  namespaced: true,
}

const RENEW_MS = 3000
/** A holder gives up before a rival would take over. */
const GIVE_UP_MS = 15_000
const TAKE_OVER_MS = 20_000

/**
 * Runs `work` while no other installer touches the release. Helm has no lock but the release's pending state, and only
 * this one tells a pending release whose Helm is dead from one whose Helm is at work.
 */
export async function withLock<T>(session: Session, release: string, work: () => Promise<T>): Promise<T> {
  const { client } = session
  const ref = { namespace: jobNamespaceOf(session.addon), name: `${release}.leasehold-installer` }
  const holderIdentity = randomUUID()
  const spec = () => ({ holderIdentity, renewTime: new Date().toISOString().replace('Z', '000Z') })
  const take = ({ metadata: { resourceVersion } }: Manifest) =>
    client.patch(Lease, ref, { metadata: { resourceVersion }, spec: spec() }).catch(ignoring(404, 409))

  // By this process's own clock, since nodes' clocks differ.
  let seen = { version: '', at: 0 }
  let lease: Manifest | undefined
  while (!lease) {
    const held = await client.find(Lease, ref)
    const version = held?.metadata.resourceVersion ?? ''
    if (version !== seen.version) seen = { version, at: performance.now() }
    if (!held)
      lease = await client
        .create(Lease, { ...typeOf(Lease), metadata: ref, spec: spec() } as Manifest)
        .catch(ignoring(409))
    else if (performance.now() - seen.at > TAKE_OVER_MS) lease = await take(held)
    else await session.waitingFor(`another installer to let go of ${release}`).then(() => sleep(1000))
  }

  const watchdog = setTimeout(() => session.abandon(`the lock on ${release} was lost`), GIVE_UP_MS)
  const ours = { op: 'test', path: '/spec/holderIdentity', value: holderIdentity }
  const renewal = setInterval(() => {
    const renewed = client.patch(Lease, ref, [ours, { op: 'replace', path: '/spec', value: spec() }])
    // A failure needs no handling of its own: the watchdog goes off if none succeeds.
    renewed.then(
      () => watchdog.refresh(),
      () => undefined,
    )
  }, RENEW_MS)
  try {
    return await work()
  } finally {
    clearInterval(renewal)
    clearTimeout(watchdog)
    await client.delete(Lease, ref, { preconditions: { uid: lease.metadata.uid } }).catch(ignoring(409))
  }
}
