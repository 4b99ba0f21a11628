apiVersion: v1
kind: ServiceAccount
metadata:
  name: leasehold-pruner
  namespace: leasehold-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: leasehold-pruner
rules:
  - {apiGroups: [leasehold.dev], resources: [workspaces], verbs: [get, list, patch, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, patch, delete]}
  # Tenants, to spare the namespaces that none lists, and to name their members to the webhook.
  - {apiGroups: [leasehold.dev], resources: [workspaceclasses, tenants], verbs: [list]}
  # To see what is frozen, and what is mounted.
  - {apiGroups: [""], resources: [namespaces, pods], verbs: [list]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: leasehold-pruner
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: leasehold-pruner}
subjects:
  - {kind: ServiceAccount, name: leasehold-pruner, namespace: leasehold-system}
---
# The ledger. It declares no data, so that applying it again keeps what the pruner wrote.
apiVersion: v1
kind: ConfigMap
metadata:
  name: leasehold-pruner
  namespace: leasehold-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: leasehold-pruner
  namespace: leasehold-system
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [leasehold-pruner], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: leasehold-pruner
  namespace: leasehold-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leasehold-pruner}
subjects:
  - {kind: ServiceAccount, name: leasehold-pruner, namespace: leasehold-system}
