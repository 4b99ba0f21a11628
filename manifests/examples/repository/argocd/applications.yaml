# They may be applied in any order: each retries until what it needs is there.
#
# ServerSideDiff has the API server fill in the CRDs' defaults before Argo CD compares.
# A background prune lets Leasehold finish: a foreground one, the default, deletes children without asking it.
# None has Argo CD's finalizer, so deleting an Application deletes nothing else.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: leasehold-install
  namespace: argocd
  annotations:
    argocd.argoproj.io/compare-options: ServerSideDiff=true
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/cluster.git
    targetRevision: main
    path: install
  destination:
    server: https://kubernetes.default.svc
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions:
      - ServerSideApply=true
      - PrunePropagationPolicy=background
    retry:
      limit: 10
      backoff: {duration: 10s, factor: 2, maxDuration: 3m}
  # Kubernetes fills in the rules of an aggregated ClusterRole.
  ignoreDifferences:
    - group: rbac.authorization.k8s.io
      kind: ClusterRole
      jqPathExpressions: ['select(.aggregationRule != null) | .rules']
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: leasehold-platform
  namespace: argocd
  annotations:
    argocd.argoproj.io/compare-options: ServerSideDiff=true
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/cluster.git
    targetRevision: main
    path: platform
    directory: {recurse: true}
  destination:
    server: https://kubernetes.default.svc
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions:
      - ServerSideApply=true
      - PrunePropagationPolicy=background
    retry:
      limit: 10
      backoff: {duration: 10s, factor: 2, maxDuration: 3m}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: leasehold-tenants
  namespace: argocd
  annotations:
    argocd.argoproj.io/compare-options: ServerSideDiff=true
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/cluster.git
    targetRevision: main
    path: tenants
    directory: {recurse: true}
  destination:
    server: https://kubernetes.default.svc
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions:
      - ServerSideApply=true
      - PrunePropagationPolicy=background
    retry:
      limit: 10
      backoff: {duration: 10s, factor: 2, maxDuration: 3m}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: leasehold-workspaces
  namespace: argocd
  annotations:
    argocd.argoproj.io/compare-options: ServerSideDiff=true
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/cluster.git
    targetRevision: main
    path: workspaces
    directory: {recurse: true}
  destination:
    server: https://kubernetes.default.svc
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions:
      - ServerSideApply=true
      - PrunePropagationPolicy=background
    retry:
      limit: 10
      backoff: {duration: 10s, factor: 2, maxDuration: 3m}
