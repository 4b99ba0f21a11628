import {
  type AdmissionPolicy,
  celAnnotation,
  celLabel,
  celString,
  hasLabel,
  LimitRange,
  matchKind,
  Pod,
  type ResourceMatch,
} from 'leasehold/sdk'
import { GUARD_NAME, POD_SCREEN_LABEL, type PodScreen, TIER_LABEL, WARN_ANNOTATION, WARNS_LABEL } from '../labels.ts'
import { OBJECT_RULES, RESOURCES_BY_GROUP } from './object-rules.ts'
import { IS_ORDINARY_POD } from './ordinary-pods.ts'
import { POD_RULES, POD_VARIABLES } from './pod-rules.ts'
import { type Rule, ruleText } from './rule.ts'
import { KEEPS_COPIED_RULES } from './screened-pods.ts'

const VARIABLES = {
  // The rules span several kinds, so the objects are given no static type.
  now: 'dyn(object)',
  before: 'dyn(oldObject)',
  resource: "request.resource.resource + (request.?subResource.orValue('') == '' ? '' : '/' + request.subResource)",
  rules: 'namespaceObject.metadata.?annotations.orValue({})',
  tier: `'Tier ' + ${celLabel('namespaceObject', TIER_LABEL)}`,
  warned: `${celAnnotation('namespaceObject', WARN_ANNOTATION)}.split(',')`,
}

function message({ name, allows, isSwitch }: Rule): string {
  const lead = `variables.tier + ${celString(`, rule ${name}: ${allows}${isSwitch ? '' : ': '}`)}`
  return isSwitch ? lead : `${lead} + ${ruleText(name).replace(".orValue('')", ".orValue('nothing is allowed')")}`
}

/**
 * The rules for some resources as two policies, since an action belongs to a whole policy: one refuses, and one warns
 * about the rules that a namespace lists as warnings.
 */
export function policiesFor(
  name: string,
  match: ResourceMatch[],
  rules: Rule[],
  variables = {},
): [AdmissionPolicy, AdmissionPolicy] {
  const matched = match.flatMap(({ resources }) => resources)
  const validations = (excused: (warned: string) => string) =>
    rules.map((rule) => {
      const elsewhere =
        rule.resources.length < matched.length ? [`!(variables.resource in ${JSON.stringify(rule.resources)})`] : []
      const warned = `('${rule.name}' in variables.warned || '*' in variables.warned)`
      return { expression: [...elsewhere, rule.kept, excused(warned)].join(' || '), message: message(rule) }
    })
  const shared = { match, variables: { ...VARIABLES, ...variables } }
  return [
    { ...shared, name, namespaceSelector: hasLabel(TIER_LABEL), validations: validations((warned) => warned) },
    {
      ...shared,
      name: `${name}-warnings`,
      action: 'Warn',
      namespaceSelector: hasLabel(WARNS_LABEL),
      validations: validations((warned) => `!${warned}`),
    },
  ]
}

function writesOf(group: string, resources: string[]): ResourceMatch {
  return { apiGroups: [group], resources, operations: ['CREATE', 'UPDATE'] }
}

const [pods, podWarnings] = policiesFor(
  'leasehold-tenant-pods',
  [writesOf('', ['pods', 'pods/ephemeralcontainers'])],
  POD_RULES,
  POD_VARIABLES,
)

function whereScreenIs(screen: PodScreen) {
  return { matchLabels: { [POD_SCREEN_LABEL]: screen } }
}

const UNSCREENED = {
  matchExpressions: [
    { key: TIER_LABEL, operator: 'Exists' },
    { key: POD_SCREEN_LABEL, operator: 'NotIn', values: ['ordinary', 'copy'] satisfies PodScreen[] },
  ],
}

/** Each pod meets one policy only: each policy that matches a request converts its object several times. */
export const tierRulePolicies: AdmissionPolicy[] = [
  { ...pods, namespaceSelector: UNSCREENED },
  {
    ...pods,
    name: 'leasehold-tenant-unusual-pods',
    namespaceSelector: whereScreenIs('ordinary'),
    when: `!(${IS_ORDINARY_POD})`,
  },
  {
    ...pods,
    name: 'leasehold-tenant-screened-pods',
    match: [matchKind(Pod, ['CREATE'])],
    namespaceSelector: whereScreenIs('copy'),
    param: { kind: LimitRange, name: GUARD_NAME },
    when: `!(${KEEPS_COPIED_RULES})`,
  },
  // Edits need no parameter: in a namespace that is being deleted, pods must still lose their finalizers.
  {
    ...pods,
    name: 'leasehold-tenant-pod-edits',
    match: [matchKind(Pod, ['UPDATE'], ['ephemeralcontainers'])],
    namespaceSelector: whereScreenIs('copy'),
  },
  podWarnings,
  ...policiesFor(
    'leasehold-tenant-objects',
    Object.entries(RESOURCES_BY_GROUP).map(([group, resources]) => writesOf(group, resources)),
    OBJECT_RULES,
  ),
]
