# Needs the component manifests/components/virtual-cluster, and a Tier with `virtualClusters: 1` or more.
apiVersion: leasehold.dev/v1alpha1
kind: VirtualCluster
metadata:
  name: dev
  namespace: payments
spec:
  version: "1.34"
  size: small
  storage:
    size: 5Gi
  sync:
    podDisruptionBudgets: true
