# The gateway's one HTTPRoute. Its host follows LEASEHOLD_DOMAIN in the ConfigMap; patch parentRefs to name your Gateway.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - http-route.yaml
replacements:
  - source: {kind: ConfigMap, name: leasehold-gateway, fieldPath: data.LEASEHOLD_DOMAIN}
    targets:
      - select: {kind: HTTPRoute, name: leasehold-gateway}
        fieldPaths: [spec.hostnames.0]
        options: {delimiter: ., index: 1}
