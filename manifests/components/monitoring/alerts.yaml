apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: leasehold
  namespace: leasehold-system
spec:
  groups:
    - name: leasehold
      rules:
        - alert: LeaseholdDown
          expr: absent(up{job="leasehold", container="hooks", app_kubernetes_io_instance="stable"} == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No hook server answers. No workspace starts, and no removed member loses access.
            fix: leasehold doctor
        - alert: LeaseholdNotSyncing
          # A parent that is edited all the time is still being served.
          expr: >-
            count by (customresource_kind) (leasehold_generation != leasehold_observed_generation
            and leasehold_observed_generation == leasehold_observed_generation offset 5m) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "{{ $value }} of kind {{ $labels.customresource_kind }} were edited and have not been synced."
            fix: leasehold doctor
        - alert: LeaseholdHookErrors
          # A counter's first sample is no increase, so its arrival counts too.
          expr: >-
            count by (hook) (increase(leasehold_hook_calls_total{outcome="error"}[10m]) > 0
            or leasehold_hook_calls_total{outcome="error"} unless leasehold_hook_calls_total offset 10m)
          labels: {severity: warning}
          annotations:
            summary: The {{ $labels.hook }} hook throws. Its parents' children are held as they are.
            fix: leasehold doctor shows the parents with the reason HookError. Roll back, and report it.
        - alert: LeaseholdShedding
          expr: sum(rate(leasehold_http_refusals_total{code="429"}[5m])) > 0.1
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The hook server is overloaded, and syncs are being put off.
            fix: Give the hooks container more CPU.
        - alert: LeaseholdCertificateExpiring
          expr: min(leasehold_certificate_expiry_timestamp_seconds) - time() < 14 * 86400 or max(leasehold_reload_failing) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The hook server's certificate has under two weeks left, or its replacement cannot be loaded.
            fix: leasehold doctor
        - alert: LeaseholdParentsStalled
          # A stalled Workspace or Addon is its owner's to mend, and wakes nobody.
          expr: >-
            count by (customresource_kind, reason)
            (leasehold_condition{type="Stalled", customresource_kind!~"Workspace|Addon|VirtualCluster"} == 1)
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} of kind {{ $labels.customresource_kind }} are stalled with {{ $labels.reason }}."
            fix: leasehold doctor
        - alert: LeaseholdParentWaiting
          expr: max by (customresource_kind, namespace, name) (leasehold_condition{type="Reconciling", customresource_kind!="Headroom"}) == 1
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.customresource_kind }} {{ $labels.name }} has been waiting for an hour."
            fix: leasehold describe {{ $labels.customresource_kind }} {{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}
        - alert: LeaseholdWorkspacesStartSlowly
          expr: >-
            histogram_quantile(0.9, sum by (le) (rate(leasehold_time_to_ready_seconds_bucket{hook="workspace"}[30m]))) > 120
            and on () sum(increase(leasehold_time_to_ready_seconds_count{hook="workspace"}[30m])) >= 10
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: One workspace start in ten takes over two minutes.
            fix: Add a Headroom, with pre-pull. leasehold capacity forecast writes one.
