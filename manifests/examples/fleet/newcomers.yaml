# On the hub: lets a group's people have one FleetTenant each, in the Tier default, which must exist on the members.
# A policy fixes its name, Tier and owner.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: newcomers
rules:
  - {apiGroups: [leasehold.dev], resources: [fleettenants], verbs: [create]}
  - {apiGroups: [leasehold.dev], resources: [tiers], resourceNames: [default], verbs: [join]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: newcomers
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: newcomers}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: developers}
