apiVersion: v1
kind: Namespace
metadata:
  name: leasehold-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
