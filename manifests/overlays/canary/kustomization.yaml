# A second instance beside the bundled install, for parents labelled leasehold.dev/instance=canary. See docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -canary
resources:
  - ../bundled/deployment
  - role.yaml
labels:
  - {pairs: {app.kubernetes.io/instance: canary}, includeSelectors: true}
replicas:
  - {name: leasehold, count: 1}
patches:
  # Of two flags of one name, the later counts.
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/initContainers/0/args/-, value: --instance=canary}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --target-label-selector=leasehold.dev/instance=canary}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --leader-election-id=leasehold-canary}
