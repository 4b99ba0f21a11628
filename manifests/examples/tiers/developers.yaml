# Application teams: their own namespaces and host names, and a tenant for each person with no ticket.
apiVersion: leasehold.dev/v1alpha1
kind: Tier
metadata:
  name: developers
spec:
  quota: {requests.cpu: "16", requests.memory: 32Gi}
  network:
    ingressNamespaces: [ingress-nginx, monitoring]
  rules:
    hosts: [apps.example.com] # the tenant payments gets payments.apps.example.com and the names under it
  selfService: {maxNamespaces: 5}
  personal:
    groups: [developers]
