# For kube-state-metrics' --custom-resource-state-config-file. It passes over the kinds that are not installed.
kind: CustomResourceStateMetrics
spec:
  resources:
    - &parent
      groupVersionKind: {group: leasehold.dev, version: v1alpha1, kind: Tenant}
      metricNamePrefix: leasehold
      labelsFromPath:
        name: [metadata, name]
        namespace: [metadata, namespace]
        tier: [spec, tier]
        class: [spec, class]
      metrics:
        - name: condition
          help: 1 while a condition of a parent holds.
          each:
            type: Gauge
            gauge:
              path: [status, conditions]
              labelsFromPath: {type: [type], reason: [reason]}
              valueFrom: [status]
        - name: generation
          help: The generation of a parent's spec.
          each: {type: Gauge, gauge: {path: [metadata, generation]}}
        - name: observed_generation
          help: The generation that a parent's status describes.
          each: {type: Gauge, gauge: {path: [status, observedGeneration]}}
    - {<<: *parent, groupVersionKind: {group: leasehold.dev, version: v1alpha1, kind: Tier}}
    - {<<: *parent, groupVersionKind: {group: leasehold.dev, version: v1alpha1, kind: Workspace}}
    - {<<: *parent, groupVersionKind: {group: leasehold.dev, version: v1alpha1, kind: Headroom}}
    - {<<: *parent, groupVersionKind: {group: leasehold.dev, version: v1alpha1, kind: Addon}}
    - {<<: *parent, groupVersionKind: {group: leasehold.dev, version: v1alpha1, kind: ClusterAddon}}
    - {<<: *parent, groupVersionKind: {group: leasehold.dev, version: v1alpha1, kind: VirtualCluster}}
    - {<<: *parent, groupVersionKind: {group: leasehold.dev, version: v1alpha1, kind: MemberCluster}}
    - {<<: *parent, groupVersionKind: {group: leasehold.dev, version: v1alpha1, kind: FleetTenant}}
    - {<<: *parent, groupVersionKind: {group: leasehold.dev, version: v1alpha1, kind: TenantPlacement}}
