# Leasehold copies no Secrets. With the External Secrets Operator, this gives every namespace of the Tier `developers`
# a pull secret named `registry`, for pods to list in imagePullSecrets. Members can read it: use read-only credentials.
apiVersion: external-secrets.io/v1
kind: ClusterExternalSecret
metadata:
  name: registry
spec:
  externalSecretName: registry
  namespaceSelectors:
    - matchLabels: {leasehold.dev/tier: developers}
  externalSecretSpec:
    refreshInterval: 1h
    secretStoreRef: {kind: ClusterSecretStore, name: platform} # your own store
    target:
      name: registry
      template:
        type: kubernetes.io/dockerconfigjson
        data:
          .dockerconfigjson: "{{ .config }}"
    data:
      - secretKey: config
        remoteRef: {key: registry/docker-config}
