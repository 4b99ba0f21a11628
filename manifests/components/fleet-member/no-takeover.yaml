# Server-side apply would otherwise give the hub any Tenant that has a FleetTenant's name.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: leasehold-fleet-no-takeover
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [leasehold.dev], apiVersions: ["*"], resources: [tenants], operations: [UPDATE]}
  matchConditions:
    - name: from-the-hub
      expression: request.?options.?fieldManager.orValue('') == 'work-agent-leasehold'
  validations:
    - expression: oldObject.metadata.?labels[?'leasehold.dev/fleet-tenant'].orValue('') == request.name
      reason: Forbidden
      message: the hub may manage a Tenant that exists only once it is labelled leasehold.dev/fleet-tenant=<its name>
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: leasehold-fleet-no-takeover
spec:
  policyName: leasehold-fleet-no-takeover
  validationActions: [Deny]
