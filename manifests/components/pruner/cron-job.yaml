apiVersion: batch/v1
kind: CronJob
metadata:
  name: leasehold-pruner
  namespace: leasehold-system
spec:
  # Runs more than --max-gap-hours apart count toward no wait, so change the two together.
  schedule: 17 * * * *
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 1800
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 3000
      template:
        metadata:
          labels:
            app.kubernetes.io/name: leasehold-pruner
        spec:
          serviceAccountName: leasehold-pruner
          restartPolicy: Never
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: pruner
              image: localhost/leasehold:0.1.0
              args: [prune]
              env:
                - name: LEASEHOLD_WEBHOOK_URL
                  valueFrom:
                    secretKeyRef: {name: leasehold-pruner-webhook, key: url, optional: true}
                - name: LEASEHOLD_WEBHOOK_TOKEN
                  valueFrom:
                    secretKeyRef: {name: leasehold-pruner-webhook, key: token, optional: true}
              resources:
                requests: {cpu: 100m, memory: 256Mi}
                limits: {memory: 2Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
