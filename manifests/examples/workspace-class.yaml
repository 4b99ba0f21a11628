# A class for a company network. A Tier must list it in rules.workspaceClasses, and allow the GPU size's
# device and toleration.
apiVersion: leasehold.dev/v1alpha1
kind: WorkspaceClass
metadata:
  name: company
spec:
  agentImage: registry.example.com/platform/leasehold-agent:0.1.0
  proxy:
    http: http://proxy.example.com:3128
    https: http://proxy.example.com:3128
    noProxy: [.example.com]
  trust:
    image: registry.example.com/platform/authorities:1
    path: /certificates
  imageMirrors:
    docker.io: registry.example.com/hub
    ghcr.io: registry.example.com/ghcr
    mcr.microsoft.com: registry.example.com/mcr
  imagePullSecrets: [registry]
  extensionGallery:
    serviceUrl: https://extensions.example.com/vscode/gallery
    itemUrl: https://extensions.example.com/vscode/item
  env:
    NPM_CONFIG_REGISTRY: https://packages.example.com/npm/
  storage:
    size: 20Gi
  sizes:
    - name: small
      resources:
        requests: {cpu: 500m, memory: 2Gi}
        limits: {memory: 4Gi}
    - name: gpu
      description: One GPU, for training
      resources:
        requests: {cpu: 4, memory: 16Gi}
        limits: {memory: 32Gi, nvidia.com/gpu: 1}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists}
