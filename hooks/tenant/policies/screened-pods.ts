import type { LimitRange } from 'leasehold/sdk'
import { ruleAnnotation } from '../labels.ts'
import { POD_RULES, POD_VARIABLES } from './pod-rules.ts'

// A policy's condition cannot see the namespace, but it can see a parameter there. So where a Tier judges every pod,
// the LimitRange carries a copy of the pod rules, and a pod that keeps them never reaches the validations.

const ANNOTATIONS = POD_RULES.map(({ name }) => ruleAnnotation(name))

export function copyOfPodRules(annotations: Record<string, string>): Record<string, string> {
  const copy: Record<string, string> = {}
  for (const key of ANNOTATIONS) if (annotations[key] !== undefined) copy[key] = annotations[key]
  return copy
}

/** A copy that lags would admit what the Tier no longer allows, so a namespace points to it only while this holds. */
export function hasCopy(stored: LimitRange | undefined, copy: Record<string, string>): boolean {
  if (!stored || stored.metadata.deletionTimestamp) return false
  return ANNOTATIONS.every((key) => stored.metadata.annotations?.[key] === copy[key])
}

/** A condition has no variables either: a list of one item binds each name. */
export const KEEPS_COPIED_RULES = Object.entries({
  rules: 'params.metadata.?annotations.orValue({})',
  now: 'dyn(object)',
  before: 'dyn(oldObject)',
  ...POD_VARIABLES,
})
  .reduceRight(
    (body, [name, value]) => `[${value}].all(${name}, ${body})`,
    POD_RULES.map(({ kept }) => `(${kept})`).join(' && '),
  )
  .replaceAll('variables.', '')
