# A second hook server beside the shared install, for parents labelled leasehold.dev/instance=canary. See docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -canary
resources:
  - ../shared/deployment
  - role.yaml
labels:
  - {pairs: {app.kubernetes.io/instance: canary}, includeSelectors: true}
replicas:
  - {name: leasehold, count: 1}
