# Monitoring. It takes remote writes and answers PromQL on port 8428. The digest is that of the repository's index.
apiVersion: leasehold.dev/v1alpha1
kind: Package
metadata:
  name: victoria-metrics
spec:
  description: Metrics storage that speaks PromQL, for one namespace.
  versions:
    - version: 0.45.0
      kubeVersion: ">=1.25.0"
      chart:
        repository: https://victoriametrics.github.io/helm-charts
        name: victoria-metrics-single
        digest: sha256:c170098b2a1b67e14c8e6507c536427998369a9d1cad6a89976bf9743df502bc
      rights:
        - {apiGroups: [apps], resources: [statefulsets]}
        - {apiGroups: [""], resources: [configmaps, serviceaccounts, services]}
      values:
        # A developer cannot make roles, so it scrapes only the targets that are listed for it.
        rbac: {create: false}
        serviceAccount: {automountToken: false}
        server:
          persistentVolume: {size: 5Gi}
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
          podSecurityContext: {runAsNonRoot: true, runAsUser: 65534, fsGroup: 65534, seccompProfile: {type: RuntimeDefault}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          scrape:
            enabled: true
            config:
              scrape_configs:
                - {job_name: victoriametrics, static_configs: [{targets: ["localhost:8428"]}]}
      settable: [server.retentionPeriod, server.resources, server.persistentVolume.size, server.scrape.extraScrapeConfigs]
