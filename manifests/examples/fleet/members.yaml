# Each has the name of its OCM ManagedCluster.
apiVersion: leasehold.dev/v1alpha1
kind: MemberCluster
metadata:
  name: east
  labels: {topology.kubernetes.io/region: us}
spec:
  limits: {tenants: 4000, namespaces: 9000, memoryPercent: 85}
  reserve: {percent: 10, priority: 100}
  gatewayUrl: https://home.east.example.com
---
apiVersion: leasehold.dev/v1alpha1
kind: MemberCluster
metadata:
  name: west
  labels: {topology.kubernetes.io/region: eu}
spec:
  limits: {tenants: 2000}
  gatewayUrl: https://home.west.example.com
