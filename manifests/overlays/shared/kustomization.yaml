# Leasehold beside a Metacontroller (4.16 or later) and a cert-manager that are already there. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../common
  - binding.yaml
  - certificates.yaml
  - deployment
patches:
  - target: {kind: CompositeController}
    patch: |
      - op: add
        path: /spec/endpointConfigs
        value:
          - host: leasehold.leasehold-system.svc
            caBundle:
              secretRef: {namespace: leasehold-system, name: leasehold-client, key: ca.crt}
            clientTLS:
              secretRef: {namespace: leasehold-system, name: leasehold-client}
replacements:
  # The host of every hook's URLs becomes the name in the server's certificate.
  - source: {kind: Certificate, name: leasehold-server, fieldPath: spec.dnsNames.0}
    targets:
      - select: {kind: CompositeController}
        fieldPaths:
          - spec.hooks.sync.webhook.url
          - spec.hooks.customize.webhook.url
        options: {delimiter: /, index: 2}
      - select: {kind: CompositeController, labelSelector: leasehold.dev/finalizes}
        fieldPaths:
          - spec.hooks.finalize.webhook.url
        options: {delimiter: /, index: 2}
