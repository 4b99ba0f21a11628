# The subject is the account of Metacontroller's own manifests. Patch it if yours differs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: leasehold-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: leasehold-controller}
subjects:
  - {kind: ServiceAccount, name: metacontroller, namespace: metacontroller}
