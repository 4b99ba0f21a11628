import { type AdmissionPolicy, celIsManager, celString, type Kind, matchKind, Namespace } from 'leasehold/sdk'
import { TENANT_LABEL } from '../tenant/labels.ts'
import { Job } from './job.ts'
import { Addon, ClusterAddon } from './kinds.ts'
import { CLUSTER_JOB_NAMESPACE } from './names.ts'

const ACCOUNT_PREFIX = celString(`system:serviceaccount:${CLUSTER_JOB_NAMESPACE}:`)
export const IN_JOB_NAMESPACE = { matchLabels: { 'kubernetes.io/metadata.name': CLUSTER_JOB_NAMESPACE } }

/** Kubernetes' own controllers pass, so that deleting a namespace is never refused. */
function needed(name: string, kind: Kind): AdmissionPolicy {
  return {
    name,
    match: [matchKind(kind, ['DELETE'])],
    when: "request.userInfo.username != 'system:kube-controller-manager' && !request.userInfo.username.startsWith('system:serviceaccount:kube-system:')",
    variables: { dependants: 'oldObject.?status.?dependants.orValue([])' },
    validations: [
      {
        expression: 'size(variables.dependants) == 0 || has(oldObject.metadata.deletionTimestamp)',
        message:
          "oldObject.metadata.name + ' is needed by ' + variables.dependants.join(', ') + ': delete those first'",
      },
    ],
  }
}

/** Otherwise the right to write a ClusterAddon, which Metacontroller has for its finalizer, would be every account's. */
const namesOwnAccount: AdmissionPolicy = {
  name: 'leasehold-cluster-addon-account',
  match: [matchKind(ClusterAddon, ['CREATE', 'UPDATE'])],
  when: 'oldObject == null || object.spec != oldObject.spec || object.metadata.?annotations != oldObject.metadata.?annotations',
  validations: [
    {
      expression: `request.userInfo.username == ${ACCOUNT_PREFIX} + object.spec.serviceAccount || authorizer.group('').resource('serviceaccounts').namespace('${CLUSTER_JOB_NAMESPACE}').name(object.spec.serviceAccount).check('impersonate').allowed()`,
      message: `'a ClusterAddon acts as its account, so only those who may impersonate ' + ${ACCOUNT_PREFIX} + object.spec.serviceAccount + ' may write it'`,
    },
  ],
}

/** The accounts share a namespace, and one must not answer for another, or come by its token. */
const ownResults: AdmissionPolicy = {
  name: 'leasehold-cluster-addon-results',
  match: [matchKind(Job, ['UPDATE']), { apiGroups: [''], resources: ['secrets'], operations: ['CREATE'] }],
  namespaceSelector: IN_JOB_NAMESPACE,
  when: `request.userInfo.username.startsWith(${ACCOUNT_PREFIX}) && !${celIsManager(ClusterAddon)}`,
  variables: { now: 'dyn(object)', before: 'dyn(oldObject)' },
  validations: [
    {
      expression: `request.kind.kind != 'Job' || variables.now.spec == variables.before.spec && request.userInfo.username == ${ACCOUNT_PREFIX} + variables.now.spec.template.spec.serviceAccountName`,
      message: celString('an installer may only annotate a Job that runs as its own account'),
    },
    {
      expression: "request.kind.kind != 'Secret' || variables.now.type != 'kubernetes.io/service-account-token'",
      message: celString('an installer may not ask for a token'),
    },
  ],
}

/** Its members could run pods as the accounts. */
const noTenant: AdmissionPolicy = {
  name: 'leasehold-cluster-addon-namespace',
  match: [matchKind(Namespace, ['CREATE', 'UPDATE'])],
  namespaceSelector: IN_JOB_NAMESPACE,
  labelled: [TENANT_LABEL],
  validations: [
    {
      expression: `!(${celString(TENANT_LABEL)} in object.metadata.?labels.orValue({}))`,
      message: celString(`namespace ${CLUSTER_JOB_NAMESPACE} cannot belong to a Tenant`),
    },
  ],
}

export const addonPolicies = [needed('leasehold-addon-needed', Addon)]
export const clusterAddonPolicies = [
  needed('leasehold-cluster-addon-needed', ClusterAddon),
  namesOwnAccount,
  ownResults,
  noTenant,
]
