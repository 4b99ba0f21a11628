# The canary's CompositeControllers belong to this role, and go when it does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: leasehold
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [leasehold-canary], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: leasehold
  namespace: leasehold-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: leasehold}
subjects:
  - {kind: ServiceAccount, name: leasehold, namespace: leasehold-system}
