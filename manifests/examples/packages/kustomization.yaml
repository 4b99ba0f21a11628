apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - cert-manager.yaml
  - cloudnative-pg.yaml
  - loki.yaml
  - postgres.yaml
  - tempo.yaml
  - victoria-metrics.yaml
