import { type FieldPath, MapOf, Quantity, type QuantityInput, Stall } from 'leasehold/sdk'
import { isLabelKey } from './label-key.ts'

export type Quantities = Record<string, QuantityInput>

export function QuantityMap(description: string, options: object = {}) {
  return MapOf(Quantity(), { description, maxProperties: 64, ...options })
}

/** Every tenant's budget, until its Tier or its own spec names another amount. */
export const BASE_BUDGET: Readonly<Quantities> = {
  'requests.cpu': '16',
  'requests.memory': '32Gi',
  'limits.memory': '64Gi',
  'requests.ephemeral-storage': '100Gi',
  'requests.storage': '200Gi',
  'requests.nvidia.com/gpu': '0',
  'requests.amd.com/gpu': '0',
  pods: '100',
  persistentvolumeclaims: '50',
  services: '50',
  'services.nodeports': '0',
  'services.loadbalancers': '0',
  secrets: '200',
  configmaps: '200',
  replicationcontrollers: '20',
  resourcequotas: '256',
}

/** In a budget, it both allows virtual clusters and limits them. */
export const VIRTUAL_CLUSTER_COUNT = 'count/virtualclusters.leasehold.dev'

const REQUEST_ALIAS = /^(cpu|memory|ephemeral-storage|hugepages-[0-9]+[KMG]i)$/
const COMPUTE = /^((requests|limits)\.(cpu|memory|ephemeral-storage)|requests\.hugepages-[0-9]{1,9}[KMG]i)$/
const PREFIXED = /^(requests\.|count\/)|\.k8s\.io\//

/** Gives each resource one name (`cpu` is `requests.cpu`), so that two names cannot set two limits on it. */
export function quotaResources(quota: Quantities | undefined, path: FieldPath): Quantities {
  const named: Quantities = {}
  for (const [given, amount] of Object.entries(quota ?? {})) {
    const name = REQUEST_ALIAS.test(given) ? `requests.${given}` : given
    if (!Object.hasOwn(BASE_BUDGET, name) && !COMPUTE.test(name) && !(name.includes('/') && isLabelKey(name))) {
      const detail = 'is not a resource that a quota can limit, such as requests.cpu, pods or count/jobs.batch'
      throw new Stall('InvalidQuota', detail, [...path, given])
    }
    if (name.includes('/') && !PREFIXED.test(name)) {
      throw new Stall('InvalidQuota', `would limit nothing: write requests.${name.replace(/^limits\./, '')}`, [
        ...path,
        given,
      ])
    }
    if (name in named) throw new Stall('InvalidQuota', `sets ${name} a second time`, [...path, given])
    named[name] = amount
  }
  return named
}
