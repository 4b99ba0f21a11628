# RBAC cannot say "only in these namespaces", so these policies say it for Metacontroller's account.
# Deleting, adopting, releasing and revoking always pass: one refused adoption would fail every sync of a parent.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: leasehold-confine-workloads
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchExpressions:
        - {key: leasehold.dev/tenant, operator: DoesNotExist}
        - {key: leasehold.dev/workspaces, operator: NotIn, values: [enabled]}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
      # A claim whose pod will be refused would be kept, and paid for, all the same.
      - {apiGroups: [""], apiVersions: [v1], resources: [persistentvolumeclaims], operations: [CREATE]}
  matchConditions:
    - name: controller
      expression: request.userInfo.username == 'system:serviceaccount:leasehold-system:leasehold'
  validations:
    - expression: oldObject != null && object.spec == oldObject.spec
      reason: Forbidden
      messageExpression: >-
        'namespace ' + request.namespace + ' belongs to no Tenant, so Leasehold runs nothing in it. Use a namespace of
        your tenant, or ask an administrator to run: kubectl label namespace ' + request.namespace +
        ' leasehold.dev/workspaces=enabled'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: leasehold-confine-workloads
spec:
  policyName: leasehold-confine-workloads
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: leasehold-confine-bindings
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchExpressions:
        - {key: leasehold.dev/tenant, operator: DoesNotExist}
    resourceRules:
      - {apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], resources: [rolebindings], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: controller
      expression: request.userInfo.username == 'system:serviceaccount:leasehold-system:leasehold'
  validations:
    - expression: >-
        oldObject != null && (object.?subjects == oldObject.?subjects || !has(object.subjects) ||
        has(oldObject.subjects) && object.subjects.all(subject, subject in oldObject.subjects))
      reason: Forbidden
      messageExpression: >-
        'namespace ' + request.namespace + ' belongs to no Tenant, so Leasehold grants nothing in it'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: leasehold-confine-bindings
spec:
  policyName: leasehold-confine-bindings
  validationActions: [Deny]
---
# Without this one, the account could label kube-system and so step out of the other two.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: leasehold-confine-namespaces
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [UPDATE]}
  matchConditions:
    - name: controller
      expression: request.userInfo.username == 'system:serviceaccount:leasehold-system:leasehold'
  validations:
    - expression: >-
        'leasehold.dev/tenant' in oldObject.metadata.labels || ['leasehold.dev/tenant', 'leasehold.dev/workspaces'].all(key,
        !(key in object.metadata.labels) || object.metadata.labels[?key] == oldObject.metadata.labels[?key])
      reason: Forbidden
      messageExpression: >-
        'namespace ' + request.name + ' already exists, and can belong to a Tenant only once an administrator has
        labelled it leasehold.dev/tenant=<its name>'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: leasehold-confine-namespaces
spec:
  policyName: leasehold-confine-namespaces
  validationActions: [Deny]
