# The gateway's one Ingress. Its host follows LEASEHOLD_DOMAIN in the ConfigMap.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - ingress.yaml
replacements:
  - source: {kind: ConfigMap, name: leasehold-gateway, fieldPath: data.LEASEHOLD_DOMAIN}
    targets:
      - select: {kind: Ingress, name: leasehold-gateway}
        fieldPaths: [spec.rules.0.host, spec.tls.0.hosts.0]
        options: {delimiter: ., index: 1}
