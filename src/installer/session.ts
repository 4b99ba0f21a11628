import { setTimeout as sleep } from 'node:timers/promises'
import {
  Addon,
  type AnyAddon,
  accountUserOf,
  ClusterAddon,
  isClusterWide,
  neighboursOf,
  type Task,
} from '../../hooks/addon/index.ts'
import type { Client } from '../client/client.ts'
import { isApiError } from '../client/errors.ts'
import { whoAmI } from '../client/identity.ts'
import type { Discovery } from './discovery.ts'
import type { Helm } from './helm.ts'
import { Refusal, superseded } from './refusal.ts'
import type { Secrets } from './secrets.ts'

/** What every step of one Job works with. */
export interface Session {
  client: Client
  addon: AnyAddon
  discovery: Discovery
  helm: Helm
  secrets: Secrets
  /** Tells the add-on's status what the Job waits for. */
  waitingFor(what: string): Promise<void>
  /** Ends the Job at once, for a later one to pick up. */
  abandon(why: string): void
}

const BINDING_TRIES = 60

/** A Job's binding is made at the same time as the Job, and the API server takes a moment to notice it. */
export async function onceAllowed<T>(request: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await request()
    } catch (error) {
      if (!isApiError(error, 403) || tries === BINDING_TRIES) throw error
      await sleep(500)
    }
  }
}

export const kindOfAddon = ({ namespace }: { namespace?: string }) => (namespace ? Addon : ClusterAddon)

export async function readAddon(client: Client, ref: Task['addon']): Promise<AnyAddon> {
  const addon = await client.find(kindOfAddon(ref), ref)
  if (addon?.metadata.uid !== ref.uid) throw superseded('the add-on is gone')
  const { username } = await whoAmI(client)
  if (username !== accountUserOf(addon))
    throw new Refusal('WrongAccount', `the Job runs as ${username}, not as ${accountUserOf(addon)}`)
  return addon
}

export async function readNeighbours({ client, addon }: Session, { below = false } = {}) {
  const peers = await client.list(kindOfAddon(addon.metadata), { namespace: addon.metadata.namespace })
  return neighboursOf(addon, below && isClusterWide(addon) ? [...peers, ...(await client.list(Addon))] : peers)
}
