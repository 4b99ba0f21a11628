apiVersion: v1
kind: ServiceAccount
metadata:
  name: leasehold-state-metrics
  namespace: leasehold-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: leasehold-state-metrics
rules:
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
  - apiGroups: [leasehold.dev]
    resources: [tenants, tiers, workspaces, headrooms, addons, clusteraddons, virtualclusters, memberclusters, fleettenants, tenantplacements]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: leasehold-state-metrics
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: leasehold-state-metrics}
subjects:
  - {kind: ServiceAccount, name: leasehold-state-metrics, namespace: leasehold-system}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: leasehold-state-metrics
  namespace: leasehold-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: leasehold-state-metrics
  template:
    metadata:
      labels:
        app.kubernetes.io/name: leasehold-state-metrics
    spec:
      serviceAccountName: leasehold-state-metrics
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: state-metrics
          image: registry.k8s.io/kube-state-metrics/kube-state-metrics:v2.17.0
          args: [--custom-resource-state-only, --custom-resource-state-config-file=/config/gauges.yaml]
          ports:
            - {name: state-metrics, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: 8081}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
          resources:
            requests: {cpu: 20m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: config
          configMap: {name: leasehold-state-metrics}
---
# The gauges name every tenant and workspace, which is no business of other tenants' pods.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: leasehold-state-metrics
  namespace: leasehold-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: leasehold-state-metrics
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchExpressions:
              - {key: leasehold.dev/tenant, operator: DoesNotExist}
