# Gauges for every parent, scraping, alerts and a dashboard. It needs the Prometheus Operator. See docs/monitoring.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - state-metrics.yaml
  - pod-monitor.yaml
  - alerts.yaml
configMapGenerator:
  - name: leasehold-state-metrics
    namespace: leasehold-system
    files: [gauges.yaml]
  - name: leasehold-dashboard
    namespace: leasehold-system
    files: [leasehold.json=dashboard.json]
    options:
      labels: {grafana_dashboard: "1"}
      disableNameSuffixHash: true
