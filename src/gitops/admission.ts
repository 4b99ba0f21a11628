import { matchesSelector } from '../files/related-index.ts'
import { type AdmissionPolicy, apiGroup, type FieldPath, type Kind, type KubeObject, Stall } from '../sdk/index.ts'
import { evaluate } from './cel.ts'

export interface Creation {
  kind: Kind
  object: KubeObject
  namespace: KubeObject | undefined
  /** Finds a policy's parameter in that namespace. */
  param(kind: Kind, name: string): KubeObject | undefined
}

function applies(policy: AdmissionPolicy, { kind, object, namespace }: Creation): boolean {
  const { match, namespaceSelector, labelled } = policy
  const has = (list: string[], item: string) => list.includes(item) || list.includes('*')
  return (
    match.some(
      (rule) =>
        has(rule.operations, 'CREATE') && has(rule.apiGroups, apiGroup(kind)) && has(rule.resources, kind.plural),
    ) &&
    (!namespaceSelector ||
      (namespace !== undefined && matchesSelector(namespaceSelector, namespace.metadata.labels))) &&
    (!labelled || labelled.some((key) => object.metadata.labels?.[key] !== undefined))
  )
}

/** A policy names no field, but the first one that it reads is nearly always the one at fault. */
function fieldRead(expression: string): FieldPath {
  const field = /\.spec(?:\.\??|\[\??')(\w+)/.exec(expression)?.[1]
  return field ? ['spec', field] : []
}

/**
 * What one of our own admission policies says against creating an object, whoever asks. The requester is unknown, so
 * whatever depends on them has no value, and refuses nothing.
 */
export function objectionsOf(policy: AdmissionPolicy, creation: Creation): Stall[] {
  if (!applies(policy, creation)) return []
  const { kind, object, namespace, param } = creation
  const variables: Record<string, unknown> = {}
  const context = {
    object,
    oldObject: null,
    namespaceObject: namespace,
    params: policy.param && param(policy.param.kind, policy.param.name),
    request: {
      operation: 'CREATE',
      name: object.metadata.name,
      namespace: object.metadata.namespace ?? '',
      resource: { group: apiGroup(kind), resource: kind.plural },
    },
    variables,
  }
  if (policy.when && evaluate(policy.when, context) !== true) return []
  for (const [name, expression] of Object.entries(policy.variables ?? {})) {
    const value = evaluate(expression, context)
    if (value !== undefined) variables[name] = value
  }
  return policy.validations
    .filter(({ expression }) => evaluate(expression, context) === false)
    .map(({ expression, message }) => {
      const text = evaluate(message, context) ?? `refused by the policy ${policy.name}`
      return new Stall('NotAllowed', String(text), fieldRead(expression))
    })
}
