import type { PolicyRule } from 'kubernetes-types/rbac/v1.js'
import { apiGroup, build, ClusterRole, type Hook, type Kind } from 'leasehold/sdk'

export const CONTROLLER_ROLE = 'leasehold-controller'
const AGGREGATE = { 'leasehold.dev/aggregate-to-controller': 'true' }
const WATCH = ['list', 'watch']

function rule(kind: Kind, verbs: string[], subresource = ''): PolicyRule {
  return { apiGroups: [apiGroup(kind)], resources: [`${kind.plural}${subresource}`], verbs }
}

function part(name: string, rules: PolicyRule[]): ClusterRole {
  return build(ClusterRole, { metadata: { name, labels: AGGREGATE }, rules })
}

/** What Metacontroller needs to serve one hook. */
export function hookRole(hook: Hook): ClusterRole {
  const { children, related = [], rights = [] } = hook.behaviour
  const watched = new Set([...hook.prerequisites, ...related].map(({ kind }) => kind))
  return part(`${hook.installName}-controller`, [
    rule(hook.parent, ['get', ...WATCH, 'update']),
    rule(hook.parent, ['update'], '/status'),
    // Where the API server checks it, an owner reference that blocks deletion needs this right.
    rule(hook.parent, ['update'], '/finalizers'),
    ...children.map(({ kind }) => rule(kind, ['get', ...WATCH, 'create', 'update', 'patch', 'delete'])),
    ...[...watched].map((kind) => rule(kind, WATCH)),
    ...rights,
  ])
}

/** The role to bind to Metacontroller, which gathers each installed hook's part, and the part that all hooks share. */
export const controllerRoles: ClusterRole[] = [
  build(ClusterRole, {
    metadata: { name: CONTROLLER_ROLE },
    aggregationRule: { clusterRoleSelectors: [{ matchLabels: AGGREGATE }] },
  }),
  part(`${CONTROLLER_ROLE}-base`, [
    {
      apiGroups: ['metacontroller.k8s.io'],
      resources: ['compositecontrollers', 'decoratorcontrollers', 'controllerrevisions'],
      verbs: WATCH,
    },
    { apiGroups: ['apiextensions.k8s.io'], resources: ['customresourcedefinitions'], verbs: WATCH },
    { apiGroups: [''], resources: ['namespaces'], verbs: WATCH },
    { apiGroups: [''], resources: ['events'], verbs: ['create', 'patch'] },
  ]),
]
