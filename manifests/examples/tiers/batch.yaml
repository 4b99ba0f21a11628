# Batch and ML jobs: thousands of pods and some GPUs, at a priority that gives way to everyone else.
apiVersion: leasehold.dev/v1alpha1
kind: Tier
metadata:
  name: batch
spec:
  quota:
    requests.cpu: "2000"
    requests.memory: 8Ti
    limits.memory: 8Ti
    requests.ephemeral-storage: 20Ti
    requests.storage: 20Ti
    requests.nvidia.com/gpu: 64
    pods: 5000
    count/jobs.batch: 2000
  limits:
    default: {memory: 2Gi}
    defaultRequest: {cpu: 500m, memory: 2Gi, ephemeral-storage: 1Gi}
  rules:
    priorityClasses: [batch-low]
    requirePriorityClass: true
    tolerations: [example.com/spot]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: batch-low
value: -5 # Cluster Autoscaler adds no node for a pod below -10
preemptionPolicy: Never
description: Batch work, which other pods may preempt.
