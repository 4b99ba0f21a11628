import {
  type AdmissionPolicy,
  celAnnotation,
  celLabel,
  celString,
  hasLabel,
  matchKind,
  Namespace,
  Pod,
  RoleBinding,
} from 'leasehold/sdk'
import { WORKSPACE_LABEL } from '../../workspace/index.ts'
import { GUARD_KINDS } from '../guards.ts'
import {
  FROZEN_ANNOTATION,
  FROZEN_LABEL,
  GUARD_NAME,
  RESERVED_KEY_PATTERN,
  RUNNING_QUOTA_NAME,
  TENANT_LABEL,
  TIER_LABEL,
} from '../labels.ts'
import { IS_MANAGER } from './object-rules.ts'

/** Kubernetes' own controllers count quota use and empty a deleted namespace. */
const IS_KUBERNETES =
  "(request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager'] || request.userInfo.username.startsWith('system:serviceaccount:kube-system:'))"

const BY_MEMBER = `!${IS_KUBERNETES} && !${IS_MANAGER}`
const TIER = `'Tier ' + ${celLabel('namespaceObject', TIER_LABEL)}`

/** By name rather than by label, so that nobody can take a guard's name before it is made. */
const guards: AdmissionPolicy = {
  name: 'leasehold-tenant-guards',
  match: [...GUARD_KINDS, RoleBinding].map((kind) => matchKind(kind, ['CREATE', 'UPDATE', 'DELETE'], ['status'])),
  namespaceSelector: hasLabel(TIER_LABEL),
  when: BY_MEMBER,
  variables: { name: '(oldObject == null ? object : oldObject).metadata.name' },
  validations: [
    {
      expression: "request.?subResource.orValue('') == ''",
      message: `${TIER} + ', rule guards: only Kubernetes writes the status of a quota'`,
    },
    {
      expression: `request.resource.resource == 'rolebindings' ? !variables.name.startsWith('${GUARD_NAME}-') : !(variables.name in ['${GUARD_NAME}', '${RUNNING_QUOTA_NAME}'])`,
      message: `${TIER} + ', rule guards: the name ' + variables.name + ' belongs to Leasehold; you may manage objects with other names'`,
    },
  ],
}

function reservedUnchanged(field: 'labels' | 'annotations'): string {
  const [now, before] = [`object.metadata.?${field}`, `oldObject.metadata.?${field}`]
  const same = `!key.matches(${celString(RESERVED_KEY_PATTERN)}) || ${now}[?key] == ${before}[?key]`
  return `${now}.orValue({}).all(key, ${same}) && ${before}.orValue({}).all(key, ${same})`
}

const OLD_TIER = `'Tier ' + ${celLabel('oldObject', TIER_LABEL)}`

const namespaces: AdmissionPolicy = {
  name: 'leasehold-tenant-namespaces',
  match: [matchKind(Namespace, ['UPDATE', 'DELETE'], ['status', 'finalize'])],
  labelled: [TIER_LABEL],
  when: BY_MEMBER,
  validations: [
    {
      expression: "request.operation != 'DELETE'",
      message: `${OLD_TIER} + ', rule guards: only administrators may delete a namespace of a Tenant'`,
    },
    {
      expression: `object == null || ${reservedUnchanged('labels')} && ${reservedUnchanged('annotations')}`,
      message: `${OLD_TIER} + ', rule guards: you may change any label or annotation except those of leasehold.dev and pod-security.kubernetes.io'`,
    },
  ],
}

const listed = (name: string) => `variables.accounts.contains(',' + ${name} + ',')`

const frozen: AdmissionPolicy = {
  name: 'leasehold-tenant-frozen',
  match: [
    {
      apiGroups: ['*'],
      resources: ['*/*'],
      operations: ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'],
      scope: 'Namespaced',
    },
  ],
  namespaceSelector: hasLabel(FROZEN_LABEL),
  when: `!('system:nodes' in request.userInfo.groups) && request.userInfo.username != 'system:kube-scheduler' && ${BY_MEMBER}`,
  variables: { accounts: `',' + ${celAnnotation('namespaceObject', FROZEN_ANNOTATION)} + ','` },
  validations: [
    {
      // A workload that cannot renew its lease exits.
      expression: `request.userInfo.username.startsWith('system:') && (request.resource.resource in ['leases', 'events'] || !${listed("'*'")} && !${listed('request.userInfo.username')} && !request.userInfo.groups.exists(group, ${listed('group')}))`,
      message: `${TIER} + ', rule frozen: Tenant ' + ${celLabel('namespaceObject', TENANT_LABEL)} + ' is frozen; members may only read'`,
    },
  ],
}

/** It exempts nobody, because it is Metacontroller that makes these pods, as when a schedule says so. */
const frozenWorkspaces: AdmissionPolicy = {
  name: 'leasehold-tenant-frozen-workspaces',
  match: [matchKind(Pod, ['CREATE'])],
  namespaceSelector: hasLabel(FROZEN_LABEL),
  labelled: [WORKSPACE_LABEL],
  validations: [
    {
      expression: 'false',
      message: `${TIER} + ', rule frozen: Tenant ' + ${celLabel('namespaceObject', TENANT_LABEL)} + ' is frozen, so its workspaces do not start'`,
    },
  ],
}

export const protectionPolicies: AdmissionPolicy[] = [guards, namespaces, frozen, frozenWorkspaces]
