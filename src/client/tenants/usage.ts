import type { Container, PodSpec } from 'kubernetes-types/core/v1.js'
import type { APIGroup } from 'kubernetes-types/meta/v1.js'
import { compareQuantities, type PersistentVolumeClaim, type Pod, sumQuantities } from '../../sdk/index.ts'
import { Client } from '../client.ts'
import { ignoring } from '../errors.ts'
import type { Service } from './kinds.ts'

/** Amounts by the names that a ResourceQuota gives them. */
export type Usage = Record<string, string>

function combine(usages: readonly Usage[], merge: (a: string, b: string) => string): Usage {
  const combined: Usage = {}
  for (const usage of usages) {
    for (const [resource, amount] of Object.entries(usage))
      combined[resource] = merge(combined[resource] ?? '0', amount)
  }
  return combined
}

export const total = (usages: readonly Usage[]) => combine(usages, (a, b) => sumQuantities([a, b]))
const peak = (usages: readonly Usage[]) => combine(usages, (a, b) => (compareQuantities(a, b) < 0 ? b : a))

function named({ requests = {}, limits = {} }: Container['resources'] = {}): Usage {
  const prefixed = (prefix: string, amounts: Usage) => Object.entries(amounts).map(([key, n]) => [prefix + key, n])
  return Object.fromEntries([...prefixed('requests.', requests), ...prefixed('limits.', limits)])
}

/** As quota counts a pod: sidecars run beside everything after them, and other init containers run one at a time. */
export function podUsage(spec: (PodSpec & Pick<Container, 'resources'>) | undefined): Usage {
  let sidecars: Usage = {}
  const starts = (spec?.initContainers ?? []).map(({ resources, restartPolicy }) => {
    const during = total([sidecars, named(resources)])
    if (restartPolicy === 'Always') sidecars = during
    return during
  })
  const running = total([sidecars, ...(spec?.containers ?? []).map(({ resources }) => named(resources))])
  const own = { ...peak([running, ...starts]), ...named(spec?.resources) }
  const overhead = Object.entries(named({ requests: spec?.overhead, limits: spec?.overhead }))
  return total([
    own,
    Object.fromEntries(overhead.filter(([key]) => key.startsWith('requests.') || key in own)),
    { pods: '1' },
  ])
}

export function claimUsage({ spec }: PersistentVolumeClaim): Usage {
  const usage = { 'requests.storage': spec?.resources?.requests?.storage ?? '0', persistentvolumeclaims: '1' }
  const ofClass = Object.entries(spec?.storageClassName ? usage : {}).map(([resource, amount]) => [
    `${spec?.storageClassName}.storageclass.storage.k8s.io/${resource}`,
    amount,
  ])
  return { ...usage, ...Object.fromEntries(ofClass) }
}

export function serviceUsage({ spec }: Service): Usage {
  return {
    services: '1',
    'services.nodeports': String(spec?.ports?.filter((port) => port.nodePort).length ?? 0),
    'services.loadbalancers': spec?.type === 'LoadBalancer' ? '1' : '0',
  }
}

export function isUnfinished({ status }: Pod): boolean {
  return status?.phase !== 'Succeeded' && status?.phase !== 'Failed'
}

function metadataOnly({ connection, options }: Client): Client {
  const requestOptions = async () => {
    const signed = await connection.requestOptions()
    const Accept = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1'
    return { ...signed, headers: { ...signed.headers, Accept } }
  }
  return new Client({ ...connection, requestOptions }, options)
}

const COUNTED = /^(?:(secrets|configmaps|replicationcontrollers|resourcequotas)|count\/([^.]+)(?:\.(.+))?)$/

/** Undefined for a quota resource that is no plain count, or whose kind is not served. Reads names only, never a Secret. */
export async function countOf(client: Client, namespace: string, resource: string): Promise<string | undefined> {
  const [, core, plural = core, group] = COUNTED.exec(resource) ?? []
  if (!plural) return undefined
  const served = group && (await client.request<APIGroup>({ path: `/apis/${group}` }).catch(ignoring(404)))
  const root = group ? served && `/apis/${served.preferredVersion?.groupVersion}` : '/api/v1'
  if (!root) return undefined
  const list = await metadataOnly(client)
    .request<{ items: unknown[] | null }>({ path: `${root}/namespaces/${namespace}/${plural}` })
    .catch(ignoring(404))
  return list && String(list.items?.length ?? 0)
}
