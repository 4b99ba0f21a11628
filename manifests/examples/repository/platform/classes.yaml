apiVersion: leasehold.dev/v1alpha1
kind: WorkspaceClass
metadata:
  name: teams
spec:
  defaultImage: mcr.microsoft.com/devcontainers/base:bookworm
  agentImage: registry.example.com/leasehold-agent:0.1.0
  editors:
    - {name: ssh, memory: 1Gi}
  sizes:
    - name: small
      resources:
        requests: {cpu: 250m, memory: 1Gi}
        limits: {memory: 4Gi}
