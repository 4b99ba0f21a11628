import { type KubeObject, typeOf, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding } from 'leasehold/sdk'
import { ClusterAddon } from './kinds.ts'

const name = 'leasehold-cluster-addon-home'

/**
 * Deleting an operator's namespace would stop it before its resources' finalizers are done. Every ClusterAddon is a
 * parameter, which the SDK's policies cannot say. It fails open, or without the CRD no namespace could be deleted.
 */
export const homePolicy: (KubeObject & { spec: object })[] = [
  {
    ...typeOf(ValidatingAdmissionPolicy),
    metadata: { name },
    spec: {
      failurePolicy: 'Ignore',
      paramKind: typeOf(ClusterAddon),
      matchConstraints: {
        resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['namespaces'], operations: ['DELETE'] }],
      },
      validations: [
        {
          expression:
            "has(oldObject.metadata.deletionTimestamp) || !params.?status.?installed.hasValue() || params.status.?namespace.orValue('') != oldObject.metadata.name",
          reason: 'Forbidden',
          messageExpression:
            "'ClusterAddon ' + params.metadata.name + ' is installed in this namespace: delete that first'",
        },
      ],
    },
  },
  {
    ...typeOf(ValidatingAdmissionPolicyBinding),
    metadata: { name },
    spec: {
      policyName: name,
      validationActions: ['Deny'],
      paramRef: { selector: {}, parameterNotFoundAction: 'Allow' },
    },
  },
]
