# For the hub of a fleet, which must run Open Cluster Management. See docs/fleet.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - confinement.yaml
components:
  - ../fleet-tenant
