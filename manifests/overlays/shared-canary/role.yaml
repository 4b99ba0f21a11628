# It grants nothing. The canary's CompositeControllers belong to it, and go when it does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: leasehold
