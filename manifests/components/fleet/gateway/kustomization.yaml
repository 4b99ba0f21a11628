# After the gateway component, on a hub: makes that gateway the fleet's entry point. See docs/fleet.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: leasehold-gateway}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --hub}
  - target: {kind: ClusterRole, name: leasehold-gateway}
    patch: |
      - op: replace
        path: /rules
        value:
          - {apiGroups: [leasehold.dev], resources: [fleettenants, memberclusters], verbs: [list, watch]}
