apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: leasehold-fleet
  labels:
    open-cluster-management.io/aggregate-to-work: "true"
rules:
  - {apiGroups: [leasehold.dev], resources: [tenants], verbs: [get, list, watch, create, update, patch, delete]}
---
# The hub's ManifestWorks name this account as their executor, and the agent applies only what it could.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: leasehold-fleet
  namespace: leasehold-system
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: leasehold-fleet
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: leasehold-fleet}
subjects:
  - {kind: ServiceAccount, name: leasehold-fleet, namespace: leasehold-system}
