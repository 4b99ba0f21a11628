# RBAC cannot say "only workspaces' claims" or "only these annotations", so this policy says it for the pruner.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: leasehold-confine-pruner
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [persistentvolumeclaims], operations: [UPDATE, DELETE]}
      - {apiGroups: [leasehold.dev], apiVersions: ["*"], resources: [workspaces], operations: [UPDATE, DELETE]}
  matchConditions:
    - name: pruner
      expression: request.userInfo.username == 'system:serviceaccount:leasehold-system:leasehold-pruner'
  variables:
    - name: isClaim
      expression: request.resource.resource == 'persistentvolumeclaims'
    - name: mark
      expression: "variables.isClaim ? 'leasehold.dev/trash' : 'leasehold.dev/prune-notice'"
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
  validations:
    - expression: "!variables.isClaim || oldObject.metadata.?labels[?'leasehold.dev/workspace'].hasValue()"
      reason: Forbidden
      message: the pruner may touch only the claims of workspaces
    - expression: request.operation != 'DELETE' || variables.mark in variables.before
      reason: Forbidden
      message: the pruner may delete only a workspace under notice, or a claim marked as trash
    - expression: >-
        request.operation != 'UPDATE' ||
        object.?spec == oldObject.?spec &&
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        variables.before.all(key, key == variables.mark || key in variables.after) &&
        variables.after.all(key, key == variables.mark || variables.after[?key] == variables.before[?key])
      reason: Forbidden
      message: the pruner may change only the notice and the trash mark
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: leasehold-confine-pruner
spec:
  policyName: leasehold-confine-pruner
  validationActions: [Deny]
