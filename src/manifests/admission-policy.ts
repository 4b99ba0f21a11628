import {
  type AdmissionPolicy,
  type KubeObject,
  typeOf,
  ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding,
} from 'leasehold/sdk'

export function policyObjects(policy: AdmissionPolicy): (KubeObject & { spec: object })[] {
  const { name, match, namespaceSelector, objectSelector, when, variables, validations, action = 'Deny' } = policy
  return [
    {
      ...typeOf(ValidatingAdmissionPolicy),
      metadata: { name },
      spec: {
        failurePolicy: 'Fail',
        // Selectors go on the policy: on the binding, a fault in the policy would reach every namespace.
        matchConstraints: {
          resourceRules: match.map((rule) => ({ apiVersions: ['*'], ...rule })),
          namespaceSelector,
          objectSelector,
        },
        matchConditions: when && [{ name: 'applies', expression: when }],
        variables: variables && Object.entries(variables).map(([name, expression]) => ({ name, expression })),
        validations: validations.map(({ expression, message }) => ({
          expression,
          messageExpression: message,
          reason: 'Forbidden',
        })),
      },
    },
    {
      ...typeOf(ValidatingAdmissionPolicyBinding),
      metadata: { name },
      spec: { policyName: name, validationActions: [action] },
    },
  ]
}
