import type { Event } from 'kubernetes-types/core/v1.js'
import { type Kind, Pod, type Stored } from 'leasehold/sdk'
import { INSTALLER_LABEL } from '../../hooks/addon/index.ts'
import type { Client } from '../client/client.ts'
import { ignoring } from '../client/errors.ts'
import type { Manifest } from './manifest.ts'

const Events: Kind<Stored<Event>> = { apiVersion: 'v1', kind: 'Event', plural: 'events', namespaced: true }

function troubleOf({ metadata, status }: Pod): string[] {
  const containers = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])]
  return containers.flatMap(({ name, ready, state, lastState }) => {
    // A container's own last words are left out: they could be anything.
    const ended = state?.terminated ?? lastState?.terminated
    const why = ended?.exitCode ? `exited with ${ended.exitCode} (${ended.reason})` : state?.waiting?.message
    return !ready && why ? [`container ${name} of pod ${metadata.name}: ${why}`] : []
  })
}

/** Helm says only what was not ready. This says why, as far as the account may see, before a rollback removes the evidence. */
export async function whyUnready(
  client: Client,
  namespace: string,
  objects: readonly Manifest[],
  since: Date,
): Promise<string | undefined> {
  const isOurs = (name = '') =>
    objects.some(({ metadata }) => name === metadata.name || name.startsWith(`${metadata.name}-`))
  const isRecent = (time: string | undefined) => Date.parse(time ?? '') >= since.getTime() - 1000
  const pods = (await client.list(Pod, { namespace }).catch(ignoring(403))) ?? []
  const ours = pods.filter(({ metadata }) => isOurs(metadata.name) && isRecent(metadata.creationTimestamp))
  const [trouble] = ours.filter(({ metadata }) => !metadata.labels?.[INSTALLER_LABEL]).flatMap(troubleOf)
  if (trouble) return trouble
  const events = (await client.list(Events, { namespace, fieldSelector: 'type=Warning' }).catch(ignoring(403))) ?? []
  const event = events.findLast(
    (each) => isOurs(each.involvedObject.name) && isRecent(each.lastTimestamp ?? each.eventTime),
  )
  return event && `${event.involvedObject.kind} ${event.involvedObject.name}: ${event.message}`
}
