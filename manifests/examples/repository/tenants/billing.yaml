apiVersion: leasehold.dev/v1alpha1
kind: Tenant
metadata:
  name: billing
spec:
  tier: teams
  members:
    - {kind: User, name: dev@example.com, role: owner}
    - {kind: Group, name: billing-devs, role: developer}
  namespaces:
    - name: billing
    - {name: billing-staging, quota: {requests.cpu: "2"}}
