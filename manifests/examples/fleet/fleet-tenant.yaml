apiVersion: leasehold.dev/v1alpha1
kind: FleetTenant
metadata:
  name: payments
spec:
  priority: 100
  clusterSelector:
    matchLabels: {topology.kubernetes.io/region: eu}
  template:
    spec:
      tier: default
      members:
        - {kind: Group, name: payments-devs, role: developer}
