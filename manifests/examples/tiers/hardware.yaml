# Hardware engineers: devices from a device plugin, on nodes that are tainted for them.
apiVersion: leasehold.dev/v1alpha1
kind: Tier
metadata:
  name: hardware
spec:
  podSecurity: baseline # vendor tools often expect root
  quota:
    requests.cpu: "64"
    requests.memory: 256Gi
    limits.memory: 256Gi
    requests.storage: 1Ti
    requests.example.com/fpga: 4
    requests.hugepages-1Gi: 32Gi
  rules:
    nodeSelector: {example.com/pool: lab}
    tolerations: [example.com/dedicated=lab]
