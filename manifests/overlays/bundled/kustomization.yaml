# Leasehold with a Metacontroller of its own. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../crds/metacontroller
  - ../common
  - account.yaml
  - confinement.yaml
  - deployment.yaml
