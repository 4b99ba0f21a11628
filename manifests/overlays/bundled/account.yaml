apiVersion: v1
kind: ServiceAccount
metadata:
  name: leasehold
  namespace: leasehold-system
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: leasehold-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: leasehold-controller}
subjects:
  - {kind: ServiceAccount, name: leasehold, namespace: leasehold-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: leasehold-leader-election
  namespace: leasehold-system
rules:
  # RBAC cannot limit a create by name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [leasehold-stable], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: leasehold-leader-election
  namespace: leasehold-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leasehold-leader-election}
subjects:
  - {kind: ServiceAccount, name: leasehold, namespace: leasehold-system}
---
# For `leasehold register`. The only Metacontroller here runs as this same account, so a controller lends it nothing.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: leasehold-register
rules:
  # Where the API server checks it, giving an object an owner needs the right to delete it.
  - {apiGroups: [metacontroller.k8s.io], resources: [compositecontrollers], verbs: [get, create, patch, delete]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get]}
  - apiGroups: [leasehold.dev]
    resources: [tiers, workspaceclasses, virtualclusterclasses, addoninstallers]
    resourceNames: [default]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: leasehold-register
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: leasehold-register}
subjects:
  - {kind: ServiceAccount, name: leasehold, namespace: leasehold-system}
