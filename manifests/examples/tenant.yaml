apiVersion: leasehold.dev/v1alpha1
kind: Tenant
metadata:
  name: payments
spec:
  tier: default
  members:
    - {kind: User, name: dev@example.com, role: owner}
    - {kind: Group, name: payments-devs, role: developer}
  namespaces:
    - name: payments
    - {name: payments-staging, quota: {requests.cpu: "2"}}
  quota: {requests.cpu: "16"}
