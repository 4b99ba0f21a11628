apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: leasehold
  namespace: leasehold-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: leasehold
      app.kubernetes.io/instance: stable
