apiVersion: leasehold.dev/v1alpha1
kind: Tenant
metadata:
  name: search
spec:
  tier: teams
  members:
    - {kind: Group, name: search-devs, role: developer}
    - {kind: Group, name: support}
