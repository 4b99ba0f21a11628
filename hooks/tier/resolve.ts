import { type FieldPath, oncePer, Stall } from 'leasehold/sdk'
import { isLabelKey } from './label-key.ts'
import { type ContainerLimits, containerLimits } from './limits.ts'
import { BASE_BUDGET, type Quantities, quotaResources, VIRTUAL_CLUSTER_COUNT } from './quota-schema.ts'
import { BUILT_IN_ROLES, type TierSpec } from './schema.ts'

export interface ResolvedTier {
  budget: Quantities
  limits: ContainerLimits
}

const REGISTRY_HOST = /^(\*$|localhost(\/|$)|[^/]*[.:])/

function refuse(detail: string, ...path: FieldPath): never {
  throw new Stall('InvalidSpec', detail, ['spec', ...path])
}

function checkRules(rules: TierSpec['rules']): void {
  if (rules.requireRuntimeClass && rules.runtimeClasses.length === 0) {
    refuse('would refuse every pod, since runtimeClasses is empty', 'rules', 'requireRuntimeClass')
  }
  if (rules.requirePriorityClass && rules.priorityClasses.length === 0) {
    refuse('would refuse every pod, since priorityClasses is empty', 'rules', 'requirePriorityClass')
  }
  for (const key in rules.nodeSelector) if (!isLabelKey(key)) refuse('is not a label key', 'rules', 'nodeSelector', key)
  const hostless = rules.registries.findIndex((registry) => !REGISTRY_HOST.test(registry))
  if (hostless >= 0) refuse('must start with a registry, such as docker.io/', 'rules', 'registries', hostless)
}

/** Works out what a Tier implies, and throws a Stall for the mistakes that its schema cannot catch. */
export const resolveTier = oncePer((spec: TierSpec): ResolvedTier => {
  checkRules(spec.rules)
  const clash = spec.roles.findIndex((role) => BUILT_IN_ROLES.includes(role.name))
  if (clash >= 0) refuse('is a built-in role; choose another name', 'roles', clash, 'name')
  const quota = spec.virtualClusters ? { [VIRTUAL_CLUSTER_COUNT]: spec.virtualClusters, ...spec.quota } : spec.quota
  return {
    budget: quota ? { ...BASE_BUDGET, ...quotaResources(quota, ['spec', 'quota']) } : BASE_BUDGET,
    limits: containerLimits(spec.limits),
  }
})
