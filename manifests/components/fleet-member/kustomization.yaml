# For each member of a fleet, which must run Open Cluster Management's klusterlet. See docs/fleet.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - no-takeover.yaml
  - work-agent.yaml
  - usage.yaml
