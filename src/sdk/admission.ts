import type { LabelSelector } from 'kubernetes-types/meta/v1.js'
import { apiGroup, type Kind } from './objects.ts'

export type Operation = 'CREATE' | 'UPDATE' | 'DELETE' | 'CONNECT'

export interface ResourceMatch {
  apiGroups: string[]
  resources: string[]
  operations: Operation[]
  scope?: 'Namespaced' | 'Cluster'
}

export interface Validation {
  expression: string
  /** A CEL expression. The API server evaluates it for admitted requests too, so keep it cheap. */
  message: string
}

/** A ValidatingAdmissionPolicy that fails closed, with its binding. */
export interface AdmissionPolicy {
  name: string
  match: ResourceMatch[]
  namespaceSelector?: LabelSelector
  /** Only objects that have, or had, one of these labels. Unlike `when`, this costs other requests nothing. */
  labelled?: string[]
  /** An object in the request's namespace, which CEL sees as `params`. While it is missing, requests are refused. */
  param?: { kind: Kind; name: string }
  /** Requests for which this is false skip the policy. It can use neither `variables` nor `namespaceObject`. */
  when?: string
  variables?: Record<string, string>
  validations: Validation[]
  action?: 'Deny' | 'Warn'
}

/** A selector cannot say "or", so a policy has one binding for each of its labels. */
export function bindingsOf({ name, labelled }: AdmissionPolicy): { name: string; objectSelector?: LabelSelector }[] {
  if (!labelled) return [{ name }]
  return labelled.map((key, index) => ({
    name: index === 0 ? name : `${name}-${index + 1}`,
    objectSelector: hasLabel(key),
  }))
}

export function matchKind(kind: Kind, operations: Operation[], subresources: string[] = []): ResourceMatch {
  const resources = [kind.plural, ...subresources.map((subresource) => `${kind.plural}/${subresource}`)]
  return { apiGroups: [apiGroup(kind)], resources, operations }
}

export function hasLabel(key: string): LabelSelector {
  return { matchExpressions: [{ key, operator: 'Exists' }] }
}

/** Any text as a CEL string literal. */
export function celString(text: string): string {
  return `'${JSON.stringify(text).slice(1, -1).replaceAll("'", "\\'")}'`
}

/** CEL for a label's value, or '' when it is absent. `object` is a CEL variable that is not null. */
export function celLabel(object: string, key: string): string {
  return `${object}.metadata.?labels[?${celString(key)}].orValue('')`
}

export function celAnnotation(object: string, key: string): string {
  return `${object}.metadata.?annotations[?${celString(key)}].orValue('')`
}

/**
 * CEL that is true for Metacontroller, the garbage collector and administrators: whoever may write the parent's status.
 * Asking the authorizer keeps account names out of the policies, so that they suit any install.
 */
export function celIsManager(parent: Pick<Kind, 'apiVersion' | 'plural' | 'namespaced'>): string {
  const resource = `authorizer.group(${celString(apiGroup(parent))}).resource(${celString(parent.plural)})`
  return `${resource}.subresource('status')${parent.namespaced ? '.namespace(request.namespace)' : ''}.check('update').allowed()`
}
