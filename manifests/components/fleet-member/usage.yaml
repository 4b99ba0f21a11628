# OCM knows what a member's nodes can hold, but not how much of it is taken. This tells it, through a ClusterClaim.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: leasehold-usage
  namespace: leasehold-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: leasehold-usage
rules:
  - {apiGroups: [leasehold.dev], resources: [tenants], verbs: [list]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list]}
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [clusterclaims]
    resourceNames: [usage.leasehold.dev]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: leasehold-usage
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: leasehold-usage}
subjects:
  - {kind: ServiceAccount, name: leasehold-usage, namespace: leasehold-system}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: leasehold-usage
  namespace: leasehold-system
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 240
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 240
      template:
        metadata:
          labels:
            app.kubernetes.io/name: leasehold-usage
        spec:
          serviceAccountName: leasehold-usage
          restartPolicy: Never
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: usage
              image: localhost/leasehold:0.1.0
              args: [fleet, report]
              resources:
                requests: {cpu: 50m, memory: 128Mi}
                limits: {memory: 1Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
