# Runs `leasehold prune` every hour. See docs/pruning.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - account.yaml
  - confinement.yaml
  - cron-job.yaml
  - in-use.yaml
