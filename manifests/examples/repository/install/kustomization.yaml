# Leasehold itself. In your repository, point this at your copy of its manifests, and name your image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../overlays/bundled
images:
  - {name: localhost/leasehold, newName: registry.example.com/leasehold}
patches:
  # Deleting a CRD deletes every object of its kind, and with the Tenants goes everybody's access.
  - target: {kind: CustomResourceDefinition}
    patch: |
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata:
        name: any
        annotations:
          argocd.argoproj.io/sync-options: Prune=false,Delete=false
          kustomize.toolkit.fluxcd.io/prune: disabled
