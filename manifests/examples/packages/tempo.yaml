# Tracing. It takes OTLP on ports 4317 and 4318, and answers on 3200. The digest is that of the repository's index.
apiVersion: leasehold.dev/v1alpha1
kind: Package
metadata:
  name: tempo
spec:
  description: Trace storage and search, in one pod with a volume.
  versions:
    - version: 2.2.4
      chart:
        repository: https://grafana-community.github.io/helm-charts
        name: tempo
        digest: sha256:5f3f4b29c4487b9c27715c18bc6c7b0889712b14075d97705f9b151a51725f68
      rights:
        - {apiGroups: [apps], resources: [statefulsets]}
        - {apiGroups: [""], resources: [configmaps, serviceaccounts, services]}
      values:
        tempo:
          reportingEnabled: false
          memBallastSizeMbs: 0
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
        securityContext: {seccompProfile: {type: RuntimeDefault}}
        serviceAccount: {automountServiceAccountToken: false}
        persistence: {enabled: true, size: 5Gi}
      settable: [tempo.retention, tempo.resources, persistence.size]
