apiVersion: v1
kind: ServiceAccount
metadata:
  name: leasehold-gateway
  namespace: leasehold-system
---
# Only to find things. Whatever it does for a person, it does with that person's own token.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: leasehold-gateway
rules:
  - {apiGroups: [leasehold.dev], resources: [workspaces, workspaceclasses, tenants], verbs: [list, watch]}
  # To see what is frozen, and which classes a Tier allows.
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: leasehold-gateway
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: leasehold-gateway}
subjects:
  - {kind: ServiceAccount, name: leasehold-gateway, namespace: leasehold-system}
---
# Apart from leasehold-system, so that the gateway cannot touch Metacontroller's own Lease.
apiVersion: v1
kind: Namespace
metadata:
  name: leasehold-sessions
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: leasehold-gateway
  namespace: leasehold-sessions
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, create, patch, delete, deletecollection]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: leasehold-gateway
  namespace: leasehold-sessions
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leasehold-gateway}
subjects:
  - {kind: ServiceAccount, name: leasehold-gateway, namespace: leasehold-system}
