import type { PodSpec } from 'kubernetes-types/core/v1.js'
import type { Namespace } from 'leasehold/sdk'
import { ruleAnnotation, UNSET, WARN_ANNOTATION } from '../tenant/labels.ts'
import type { RuleName } from '../tier/index.ts'
import type { InstallerSpec } from './installer-settings.ts'

// A Tier's rules as the Tenant hook wrote them on the namespace, where members cannot change them.

function listOf(namespace: Namespace | undefined, rule: RuleName): string[] {
  return namespace?.metadata.annotations?.[ruleAnnotation(rule)]?.split(',') ?? []
}

export function offers(namespace: Namespace, name: string): boolean {
  const warned = namespace.metadata.annotations?.[WARN_ANNOTATION]?.split(',') ?? []
  const listed = listOf(namespace, 'packages')
  return [name, '*'].some((entry) => listed.includes(entry)) || ['packages', '*'].some((rule) => warned.includes(rule))
}

/** The wanted class if the rule allows it, else none if it allows that, else the first that it names. */
function classFor(allowed: string[], wanted: string | undefined): string | undefined {
  if (allowed.length === 0 || (wanted && (allowed.includes(wanted) || allowed.includes('*')))) return wanted
  return allowed.includes(UNSET) ? undefined : allowed.find((name) => name !== '*')
}

const pairs = (list: string[]) => list.map((entry) => entry.split('=') as [string, string?])

/** The installer's settings, bent to what the namespace's rules demand of every pod. */
export function placement(settings: InstallerSpec, namespace: Namespace | undefined) {
  const rule = (name: RuleName) => listOf(namespace, name)
  const pool = pairs(rule('nodeSelector'))
  // A Tier's own nodes are usually tainted, with the taints that it lets pods tolerate.
  const poolTolerations = pairs(rule('tolerations'))
    .filter(([key]) => key !== '*')
    .map(([key, value]) => (value === undefined ? { key, operator: 'Exists' } : { key, value }))
  const pod: Partial<PodSpec> = {
    nodeSelector:
      pool.length > 0 ? Object.fromEntries(pool.map(([key, value]) => [key, value ?? ''])) : settings.nodeSelector,
    tolerations: pool.length > 0 ? poolTolerations : settings.tolerations,
    runtimeClassName: classFor(rule('runtimeClasses'), settings.runtimeClassName),
    priorityClassName: classFor(rule('priorityClasses'), settings.priorityClassName),
    hostUsers: rule('userNamespaces').length > 0 ? false : undefined,
  }
  const required = Object.fromEntries(rule('requiredLabels').map((key) => [key, 'leasehold-installer']))
  const imagePullPolicy = classFor(rule('pullPolicies'), 'IfNotPresent')
  return { pod, labels: { ...required, ...settings.labels }, imagePullPolicy }
}
