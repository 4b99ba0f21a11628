# It renews its own webhook's certificate, so it lists no webhooks. The digest is that of the repository's index.
apiVersion: leasehold.dev/v1alpha1
kind: Package
metadata:
  name: cloudnative-pg
spec:
  description: The operator that runs PostgreSQL clusters.
  scope: Cluster
  namespace: cnpg-system
  versions:
    - version: 0.29.0
      kubeVersion: ">=1.29.0"
      provides:
        - postgresql.cnpg.io/v1/Backup
        - postgresql.cnpg.io/v1/ClusterImageCatalog
        - postgresql.cnpg.io/v1/Cluster
        - postgresql.cnpg.io/v1/DatabaseRole
        - postgresql.cnpg.io/v1/Database
        - postgresql.cnpg.io/v1/FailoverQuorum
        - postgresql.cnpg.io/v1/ImageCatalog
        - postgresql.cnpg.io/v1/Pooler
        - postgresql.cnpg.io/v1/Publication
        - postgresql.cnpg.io/v1/ScheduledBackup
        - postgresql.cnpg.io/v1/Subscription
      chart:
        repository: https://cloudnative-pg.github.io/charts
        name: cloudnative-pg
        digest: sha256:668e065ff53508d58238788fd35b355a925060843629a951df0e6a9362e6d32f
      rights:
        - apiGroups: [admissionregistration.k8s.io]
          resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions]}
        - {apiGroups: [apps], resources: [deployments]}
        - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch, delete]}
        - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update]}
        - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
        - apiGroups: [monitoring.coreos.com]
          resources: [podmonitors]
          verbs: [get, list, watch, create, patch, delete]
        - {apiGroups: [policy], resources: [poddisruptionbudgets]}
        - apiGroups: [postgresql.cnpg.io]
          resources: [backups, clusterimagecatalogs, clusters, clusters/status, databaseroles, databases, failoverquorums, imagecatalogs, poolers, publications, scheduledbackups, subscriptions]
          verbs: [get, list, watch, create, update, patch, delete, deletecollection]
        - apiGroups: [postgresql.cnpg.io]
          resources: [backups/status, databases/status, publications/status, scheduledbackups/status, subscriptions/status]
          verbs: [get, update, patch]
        - apiGroups: [postgresql.cnpg.io]
          resources: [clusters/finalizers, databaseroles/finalizers, poolers/finalizers]
          verbs: [update]
        - apiGroups: [postgresql.cnpg.io]
          resources: [databaseroles/status, failoverquorums/status, poolers/status]
          verbs: [get, watch, update, patch]
        - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings, clusterroles]}
        - apiGroups: [rbac.authorization.k8s.io]
          resources: [rolebindings, roles]
          verbs: [get, list, watch, create, update, patch]
        - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshots], verbs: [get, list, watch, create, patch]}
        - {apiGroups: [""], resources: [configmaps, secrets, serviceaccounts, services]}
        - {apiGroups: [""], resources: [configmaps/status, secrets/status], verbs: [get, update, patch]}
        - {apiGroups: [""], resources: [events], verbs: [create, patch]}
        - {apiGroups: [""], resources: [namespaces], verbs: [get, create]}
        - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
        - apiGroups: [""]
          resources: [persistentvolumeclaims, pods, pods/exec]
          verbs: [get, list, watch, create, patch, delete]
        - {apiGroups: [""], resources: [pods/status], verbs: [get]}
      settable: [replicaCount, resources, nodeSelector, tolerations]
