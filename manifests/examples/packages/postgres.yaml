# A database, run by the operator in cloudnative-pg.yaml. The digest is that of the repository's index.
apiVersion: leasehold.dev/v1alpha1
kind: Package
metadata:
  name: postgres
spec:
  description: A PostgreSQL cluster. The Secret NAME-cluster-app holds its address and password.
  versions:
    - version: 0.8.1
      kubeVersion: ">=1.29.0"
      dependencies: [{package: cloudnative-pg, version: ">=0.29.0"}]
      needs: [postgresql.cnpg.io/v1/Cluster]
      chart:
        repository: https://cloudnative-pg.github.io/charts
        name: cluster
        digest: sha256:c4387533e66581a293ea2592837a645e00be8c2fcc16c1520c1f775b3cce1d7e
      rights:
        - {apiGroups: [postgresql.cnpg.io], resources: [clusters]}
        - {apiGroups: [""], resources: [configmaps]}
      values:
        cluster:
          instances: 1
          storage: {size: 5Gi}
          enableSuperuserAccess: false
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
      settable: [cluster.instances, cluster.storage.size, cluster.resources, cluster.postgresql.parameters]
---
# An Addon has a developer's rights, so developers need these.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: leasehold-postgres
  labels:
    leasehold.dev/aggregate-to-developer: "true"
rules:
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters]
    verbs: [get, list, watch, create, update, patch, delete]
