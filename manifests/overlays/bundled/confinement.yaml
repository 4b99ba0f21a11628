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
# Without this one, the account could label kube-system and so step out of the two above.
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
---
# The account's right to bind our roles by name would otherwise let it bind them in every namespace at once.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: leasehold-confine-cluster-roles
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        resources: [clusterroles, clusterrolebindings]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: controller
      expression: request.userInfo.username == 'system:serviceaccount:leasehold-system:leasehold'
  variables:
    - name: isRole
      expression: request.kind.kind == 'ClusterRole'
    - name: grantsNothingNew
      expression: >-
        oldObject != null && (object == null || (variables.isRole
        ? object.?rules == oldObject.?rules && object.?aggregationRule == oldObject.?aggregationRule
        : object.?subjects == oldObject.?subjects || !has(object.subjects) ||
        has(oldObject.subjects) && object.subjects.all(subject, subject in oldObject.subjects)))
  validations:
    - expression: oldObject == null || oldObject.metadata.?labels[?'controller-uid'].hasValue()
      reason: Forbidden
      message: Leasehold changes and deletes only the ClusterRoles and ClusterRoleBindings that it made
    - expression: >-
        variables.grantsNothingNew || object.metadata.name.matches('^leasehold-(tenant|join):') && (variables.isRole
        ? !has(object.aggregationRule) && (!has(object.rules) || object.rules == null ||
        object.rules.all(rule, has(rule.apiGroups) && rule.apiGroups == ['leasehold.dev']))
        : object.roleRef.name == object.metadata.name.split('.')[0])
      reason: Forbidden
      message: >-
        Leasehold grants cluster-wide only rights on leasehold.dev, through roles named leasehold-tenant:<tenant> or
        leasehold-join:<tier>
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: leasehold-confine-cluster-roles
spec:
  policyName: leasehold-confine-cluster-roles
  validationActions: [Deny]
---
# Kubernetes makes these objects' pods under its own account, which the first policy does not cover. The account has
# rights on them only with the Headroom component.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: leasehold-confine-headroom
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [replicationcontrollers], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [apps], apiVersions: [v1], resources: [daemonsets], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
    - name: controller
      expression: request.userInfo.username == 'system:serviceaccount:leasehold-system:leasehold'
  validations:
    - expression: >-
        request.namespace == 'leasehold-headroom' || oldObject != null &&
        oldObject.metadata.?labels[?'controller-uid'].hasValue() && (object == null || object.spec == oldObject.spec)
      reason: Forbidden
      message: Leasehold manages ReplicationControllers and DaemonSets only in the namespace leasehold-headroom
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: leasehold-confine-headroom
spec:
  policyName: leasehold-confine-headroom
  validationActions: [Deny]
---
# A Service can take over an address or another pod's traffic. The account has rights on them only with the
# VirtualCluster component.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: leasehold-confine-services
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchExpressions:
        - {key: leasehold.dev/tenant, operator: DoesNotExist}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
    - name: controller
      expression: request.userInfo.username == 'system:serviceaccount:leasehold-system:leasehold'
  validations:
    - expression: >-
        oldObject != null && oldObject.metadata.?labels[?'controller-uid'].hasValue() &&
        (object == null || object.spec == oldObject.spec)
      reason: Forbidden
      messageExpression: >-
        'namespace ' + request.namespace + ' belongs to no Tenant, so Leasehold manages no Service in it'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: leasehold-confine-services
spec:
  policyName: leasehold-confine-services
  validationActions: [Deny]
---
# Likewise for Jobs, on which it has rights only with the add-on component. In a tenant's namespace it may make pods
# anyway. In leasehold-addons, that component's own policy lets a Job run nothing but the installer.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: leasehold-confine-jobs
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
    - name: controller
      expression: request.userInfo.username == 'system:serviceaccount:leasehold-system:leasehold'
  validations:
    - expression: >-
        oldObject == null
        ? request.namespace == 'leasehold-addons' || 'leasehold.dev/tenant' in namespaceObject.metadata.labels
        : oldObject.metadata.?labels[?'controller-uid'].orValue(oldObject.metadata.uid) != oldObject.metadata.uid &&
        (object == null || object.spec == oldObject.spec)
      reason: Forbidden
      message: Leasehold makes Jobs only in tenants' namespaces and in leasehold-addons, and touches only its own
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: leasehold-confine-jobs
spec:
  policyName: leasehold-confine-jobs
  validationActions: [Deny]
