# Leasehold with a Metacontroller of its own. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../crds/metacontroller
  - ../common
  - account.yaml
  - confinement.yaml
  - deployment
# kubectl cannot apply a kind and its objects in one step. So these are left out, and the pod's `register` adds them.
patches:
  # Components copy from these, so they stay until kustomize prints.
  - target: {kind: CompositeController}
    patch: |
      - {op: replace, path: /metadata/annotations/config.kubernetes.io~1local-config, value: "true"}
  - target: {group: leasehold.dev}
    patch: |
      $patch: delete
      kind: Any
      metadata: {name: any}
