# Whoever may write a ManifestWork can have anything applied on a member. This leaves the bundled install's account
# only its own works, and in them only one Tenant that keeps its namespaces.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: leasehold-confine-works
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [work.open-cluster-management.io]
        apiVersions: [v1]
        resources: [manifestworks]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: controller
      expression: request.userInfo.username == 'system:serviceaccount:leasehold-system:leasehold'
  validations:
    - expression: >-
        oldObject == null || oldObject.metadata.?labels[?'leasehold.dev/tenant-placement'].hasValue() ||
        oldObject.metadata.?labels[?'controller-uid'].hasValue()
      reason: Forbidden
      message: Leasehold changes and deletes only the ManifestWorks that it made
    - expression: >-
        object == null || oldObject != null && object.spec == oldObject.spec ||
        object.spec.executor.subject.serviceAccount == {'namespace': 'leasehold-system', 'name': 'leasehold-fleet'} &&
        size(object.spec.workload.manifests) == 1 && size(object.spec.manifestConfigs) == 1 &&
        object.spec.workload.manifests.all(m, m.apiVersion == 'leasehold.dev/v1alpha1' && m.kind == 'Tenant' &&
        m.spec.deletionPolicy == 'Retain' && object.spec.manifestConfigs.all(c,
        c.resourceIdentifier == {'group': 'leasehold.dev', 'resource': 'tenants', 'name': string(m.metadata.name)} &&
        c.updateStrategy.type == 'ServerSideApply' && c.updateStrategy.serverSideApply.fieldManager == 'work-agent-leasehold'))
      reason: Forbidden
      message: a ManifestWork of Leasehold's carries one Tenant, which keeps its namespaces
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: leasehold-confine-works
spec:
  policyName: leasehold-confine-works
  validationActions: [Deny]
