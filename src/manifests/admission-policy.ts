import {
  type AdmissionPolicy,
  bindingsOf,
  type KubeObject,
  typeOf,
  ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding,
} from 'leasehold/sdk'

export function policyObjects(policy: AdmissionPolicy): (KubeObject & { spec: object })[] {
  const { name, match, namespaceSelector, param, when, variables, validations, action = 'Deny' } = policy
  return [
    {
      ...typeOf(ValidatingAdmissionPolicy),
      metadata: { name },
      spec: {
        failurePolicy: 'Fail',
        paramKind: param && typeOf(param.kind),
        // Here and not on the binding, where a fault in the policy would reach every namespace.
        matchConstraints: {
          resourceRules: match.map((rule) => ({ apiVersions: ['*'], ...rule })),
          namespaceSelector,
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
    ...bindingsOf(policy).map(({ objectSelector, ...metadata }) => ({
      ...typeOf(ValidatingAdmissionPolicyBinding),
      metadata,
      spec: {
        policyName: name,
        validationActions: [action],
        paramRef: param && { name: param.name, parameterNotFoundAction: 'Deny' },
        matchResources: objectSelector && { objectSelector },
      },
    })),
  ]
}
