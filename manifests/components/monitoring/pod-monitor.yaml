apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: leasehold
  namespace: leasehold-system
spec:
  jobLabel: app.kubernetes.io/name
  podTargetLabels: [app.kubernetes.io/instance]
  selector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [leasehold, leasehold-state-metrics]}
  podMetricsEndpoints:
    - port: hook-metrics
    - port: metrics
    # The gauges' own namespace label is the parent's.
    - {port: state-metrics, honorLabels: true}
