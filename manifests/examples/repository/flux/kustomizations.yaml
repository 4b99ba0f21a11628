# Our kinds report their health as kstatus, which Flux reads by itself.
# With deletionPolicy: Orphan, deleting a Kustomization deletes nothing else.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: leasehold-install
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./install
  interval: 10m
  retryInterval: 1m
  timeout: 5m
  prune: true
  deletionPolicy: Orphan
  wait: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: leasehold-platform
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./platform
  dependsOn: [{name: leasehold-install}]
  interval: 10m
  retryInterval: 1m
  timeout: 5m
  prune: true
  deletionPolicy: Orphan
  wait: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: leasehold-tenants
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./tenants
  dependsOn: [{name: leasehold-platform}]
  interval: 10m
  retryInterval: 1m
  timeout: 5m
  prune: true
  deletionPolicy: Orphan
  wait: true
---
# It does not depend on the tenants, since one that stalls would hold back everybody's workspaces.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: leasehold-workspaces
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./workspaces
  dependsOn: [{name: leasehold-platform}]
  interval: 10m
  retryInterval: 1m
  timeout: 5m
  prune: true
  deletionPolicy: Orphan
  wait: false
