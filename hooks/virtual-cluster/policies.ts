import {
  type AdmissionPolicy,
  celIsManager,
  celLabel,
  celString,
  matchKind,
  PersistentVolumeClaim,
} from 'leasehold/sdk'
import {
  type Rule,
  ruleList,
  ruleText,
  tierPolicies,
  UNSET,
  unlessAny,
  unlessEmpty,
  valueRule,
} from '../tenant/index.ts'
import { INSTANCE_PATTERN, Service, SYNCED_LABEL, VIRTUAL_CLUSTER_LABEL } from './layout.ts'

const PARENT = {
  apiVersion: 'leasehold.dev/v1alpha1',
  kind: 'VirtualCluster',
  plural: 'virtualclusters',
  namespaced: true,
}
const resources = [PARENT.plural]

function className(name: Rule['name'], field: string): Rule {
  const values = (cluster: string) => `[${cluster}.spec.?${field}.orValue('${UNSET}')]`
  return valueRule({ name, resources, values, allows: `${field} must be one of` })
}

function atCreation(name: Rule['name'], kept: string, allows: string): Rule {
  return { name, resources, kept: `${kept} || oldObject != null`, allows, isSwitch: true }
}

/** Each entry of the rule's list must be met by a map in the spec, unless that map is as it was. */
function required(name: Rule['name'], field: string, met: string, allows: string): Rule {
  const map = (cluster: string) => `${cluster}.spec.?${field}.orValue({})`
  const all = `[${map('variables.now')}].all(given, ${ruleList(name)}.all(entry, ${met}))`
  const kept = `${all} || oldObject != null && ${map('variables.now')} == ${map('variables.before')}`
  return unlessEmpty({ name, resources, kept, allows })
}

// But for the first, these only refuse early and clearly: the Tier's rules for pods and claims judge each one anyway.
const RULES: Rule[] = [
  atCreation('virtualClusters', `${ruleText('virtualClusters')} == '*'`, 'it allows no virtual clusters'),
  className('runtimeClasses', 'runtimeClassName'),
  unlessAny(className('storageClasses', 'storage.?storageClassName')),
  className('priorityClasses', 'priorityClassName'),
  required(
    'nodeSelector',
    'nodePool.?nodeSelector',
    "given.exists(key, key + '=' + given[key] == entry)",
    'nodePool.nodeSelector must include',
  ),
  required('requiredLabels', 'podLabels', 'entry in given', 'podLabels must include'),
  valueRule({
    name: 'tolerations',
    resources,
    values: (cluster) => `${cluster}.spec.?nodePool.?tolerations.orValue([]).map(taint, taint.split(':')[0])`,
    passes: "v in allowed || v.split('=')[0] in allowed || '*' in allowed",
    allows: 'nodePool.tolerations may name only',
  }),
  unlessEmpty(atCreation('userNamespaces', 'false', "a virtual cluster's DNS pod cannot set hostUsers: false")),
  atCreation(
    'pullPolicies',
    `'IfNotPresent' in ${ruleList('pullPolicies')}`,
    "a virtual cluster's DNS pod needs IfNotPresent",
  ),
]

const NAMESPACE_IS_GOING = 'has(namespaceObject.metadata.deletionTimestamp)'
const OWNERS = 'oldObject.metadata.?ownerReferences.orValue([])'

/** vCluster makes its Service the owner of each claim. The companion undoes that, and this holds until it has. */
const workloadClaims: AdmissionPolicy = {
  name: 'leasehold-virtual-cluster-claims',
  match: [matchKind(PersistentVolumeClaim, ['DELETE'])],
  labelled: [SYNCED_LABEL],
  when: [
    "request.userInfo.username in ['system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager']",
    `${celLabel('oldObject', SYNCED_LABEL)}.matches(${celString(INSTANCE_PATTERN)})`,
  ].join(' && '),
  validations: [{ expression: NAMESPACE_IS_GOING, message: celString("a virtual cluster's claims outlive it") }],
}

const serviceGuard: AdmissionPolicy = {
  name: 'leasehold-virtual-cluster-service',
  match: [matchKind(Service, ['DELETE'])],
  labelled: [VIRTUAL_CLUSTER_LABEL],
  when: `${OWNERS}.exists(o, o.?controller.orValue(false)) && !${celIsManager(PARENT)}`,
  validations: [
    {
      expression: NAMESPACE_IS_GOING,
      message: celString("the virtual cluster's Secrets, ConfigMaps and Services would go with this Service"),
    },
  ],
}

const noOrphans: AdmissionPolicy = {
  name: 'leasehold-virtual-cluster-orphans',
  match: [matchKind(PARENT, ['DELETE'])],
  validations: [
    {
      expression:
        "request.options.?propagationPolicy.orValue('') != 'Orphan' && !request.options.?orphanDependents.orValue(false)",
      message: celString('orphaning would leave its control plane running; a plain delete keeps its data'),
    },
  ],
}

export const policies: AdmissionPolicy[] = [
  ...tierPolicies('leasehold-virtual-cluster-tier', [matchKind(PARENT, ['CREATE', 'UPDATE'])], RULES),
  workloadClaims,
  serviceGuard,
  noOrphans,
]
