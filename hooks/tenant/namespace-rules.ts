import { parseQuantity, type QuantityInput } from 'leasehold/sdk'
import { type Quantities, type RuleName, type TierSpec, VIRTUAL_CLUSTER_COUNT } from '../tier/index.ts'
import { ruleAnnotation, UNSET } from './labels.ts'

export interface RuleInputs {
  tenant: string
  tier: TierSpec
  budget: Quantities
  /** The tenant's listed namespaces that are observed as its own. */
  namespaces: readonly string[]
  /** Admission puts this on pods that name no class, before the policies see them. */
  defaultPriorityClass: string | undefined
}

/** `requests.nvidia.com/gpu: 2` in the budget lets pods ask for `nvidia.com/gpu`. */
function budgetedDevices(budget: Quantities): string[] {
  const devices: string[] = []
  for (const resource in budget) {
    const isDevice = resource.startsWith('requests.') && (resource.includes('/') || resource.includes('hugepages-'))
    if (isDevice && parseQuantity(budget[resource] as QuantityInput).milli > 0n)
      devices.push(resource.slice('requests.'.length))
  }
  return devices
}

export type RuleLists = Record<RuleName, readonly string[]>

/** What each rule allows, with everything that the policies could not work out for themselves filled in. */
export function ruleLists({
  tenant,
  tier: { rules, network },
  budget,
  namespaces,
  defaultPriorityClass,
}: RuleInputs): RuleLists {
  const devices = budgetedDevices(budget)
  const any = (allowed: boolean) => (allowed ? ['*'] : [])
  const unprioritised = defaultPriorityClass ? [UNSET, defaultPriorityClass] : [UNSET]
  return {
    registries: rules.registries.map((registry) =>
      registry.replace(/\/$/, '').replace(/^index\.docker\.io/, 'docker.io'),
    ),
    pullPolicies: rules.pullPolicies,
    priorityClasses: rules.requirePriorityClass ? rules.priorityClasses : [...unprioritised, ...rules.priorityClasses],
    runtimeClasses: rules.requireRuntimeClass ? rules.runtimeClasses : [UNSET, ...rules.runtimeClasses],
    nodeSelector: Object.entries(rules.nodeSelector).map(([key, value]) => `${key}=${value}`),
    userNamespaces: rules.requireUserNamespaces ? ['required'] : [],
    nodeName: any(rules.nodeName),
    // The ExtendedResourceToleration plugin has a pod tolerate the taint named after each device that it asks for.
    tolerations: [...rules.tolerations, ...devices],
    devices,
    requiredLabels: rules.requiredLabels,
    forbiddenLabels: rules.forbiddenLabels,
    storageClasses: rules.storageClasses,
    volumeBinding: any(rules.volumeBinding),
    serviceTypes: rules.serviceTypes,
    externalIPs: rules.externalIPs,
    ingressClasses: rules.ingressClasses,
    gatewayClasses: rules.gatewayClasses,
    hosts: rules.hosts.map((domain) => `${tenant}.${domain}`),
    egress: network.deniedEgressCidrs,
    bindings: rules.bindings ? ['*'] : namespaces.length > 1 ? namespaces : [],
    tokens: any(rules.tokens),
    workspaceClasses: rules.workspaceClasses,
    packages: rules.packages,
    virtualClusters: any(parseQuantity(budget[VIRTUAL_CLUSTER_COUNT] ?? 0).milli > 0n),
  }
}

export function ruleAnnotations(lists: RuleLists): Record<string, string> {
  const annotations: Record<string, string> = {}
  for (const rule in lists) {
    const list = lists[rule as RuleName]
    if (list.length > 0) annotations[ruleAnnotation(rule as RuleName)] = list.join(',')
  }
  return annotations
}
