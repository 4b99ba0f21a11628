apiVersion: leasehold.dev/v1alpha1
kind: Tier
metadata:
  name: teams
spec:
  quota: {requests.cpu: "16", requests.memory: 64Gi}
  rules:
    workspaceClasses: [teams]
