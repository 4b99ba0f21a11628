# No precondition can say that a Workspace is absent. This has the API server look, in the request that deletes the claim.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: leasehold-trash-in-use
spec:
  # The pruner has looked already. With Fail, no workspace's claim could be deleted once the CRD had gone.
  failurePolicy: Ignore
  paramKind: {apiVersion: leasehold.dev/v1alpha1, kind: Workspace}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [persistentvolumeclaims], operations: [DELETE]}
    objectSelector:
      matchExpressions:
        - {key: leasehold.dev/workspace, operator: Exists}
  matchConditions:
    - name: pruner
      expression: request.userInfo.username == 'system:serviceaccount:leasehold-system:leasehold-pruner'
  validations:
    - expression: params.metadata.name != oldObject.metadata.labels['leasehold.dev/workspace']
      reason: Forbidden
      message: the pruner may not empty a claim whose Workspace exists
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: leasehold-trash-in-use
spec:
  policyName: leasehold-trash-in-use
  validationActions: [Deny]
  # Every Workspace in the claim's namespace.
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
