# Logging. It takes pushes and answers queries on port 3100. The digest is that of the repository's index.
apiVersion: leasehold.dev/v1alpha1
kind: Package
metadata:
  name: loki
spec:
  description: Log storage and search, in one pod with a volume.
  versions:
    - version: 18.11.0
      kubeVersion: ">=1.25.0"
      chart:
        repository: https://grafana-community.github.io/helm-charts
        name: loki
        digest: sha256:d4d99424d197e1460878093c9fced02346669ab0698a0dca7c575ab76fff7aeb
      rights:
        - {apiGroups: [apps], resources: [statefulsets]}
        - {apiGroups: [""], resources: [configmaps, serviceaccounts, services]}
      values:
        deploymentMode: Monolithic
        loki:
          auth_enabled: false
          analytics: {reporting_enabled: false}
          commonConfig: {replication_factor: 1}
          storage: {type: filesystem}
          schemaConfig:
            configs:
              - {from: "2024-04-01", store: tsdb, object_store: filesystem, schema: v13, index: {prefix: index_, period: 24h}}
          limits_config: {retention_period: 168h}
          compactor: {retention_enabled: true, delete_request_store: filesystem}
        singleBinary:
          replicas: 1
          persistence: {size: 5Gi, enableStatefulSetAutoDeletePVC: false}
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
        backend: {replicas: 0}
        read: {replicas: 0}
        write: {replicas: 0}
        # Without the sidecar that watches for rules, it needs no role.
        rbac: {namespaced: true}
        sidecar: {rules: {enabled: false}}
        gateway: {enabled: false}
        chunksCache: {enabled: false}
        resultsCache: {enabled: false}
        lokiCanary: {enabled: false}
        test: {enabled: false}
      settable: [loki.limits_config, singleBinary.resources, singleBinary.persistence.size]
