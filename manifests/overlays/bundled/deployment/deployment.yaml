apiVersion: apps/v1
kind: Deployment
metadata:
  name: leasehold
  namespace: leasehold-system
  labels:
    # Components add their name to the first init container of what has this label.
    leasehold.dev/registers: "true"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: leasehold
      app.kubernetes.io/instance: stable
  template:
    metadata:
      labels:
        app.kubernetes.io/name: leasehold
        app.kubernetes.io/instance: stable
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: leasehold
      serviceAccountName: leasehold
      initContainers:
        - name: register
          image: localhost/leasehold:0.1.0
          args: [register, --wait=600]
          volumeMounts:
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
        - name: certificate
          image: localhost/leasehold:0.1.0
          # A pod's init containers run again when its node restarts.
          args: [certificate, --tls-cert=/tls/cert/tls.crt, --tls-key=/tls/key/tls.key, --force]
          volumeMounts:
            - {name: cert, mountPath: /tls/cert}
            - {name: key, mountPath: /tls/key}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
        # A native sidecar: it is ready before Metacontroller starts, and stops after it.
        - name: hooks
          image: localhost/leasehold:0.1.0
          restartPolicy: Always
          args:
            - serve
            - --tls-cert=/tls/cert/tls.crt
            - --tls-key=/tls/key/tls.key
            - --health-host=0.0.0.0
            - --health-port=8080
          ports:
            - {name: hook-metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /readyz, port: 8080}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: 8080}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: 8080}
            timeoutSeconds: 5
          volumeMounts:
            - {name: cert, mountPath: /tls/cert, readOnly: true}
            - {name: key, mountPath: /tls/key, readOnly: true}
            - {name: tmp, mountPath: /tmp}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: metacontroller
          image: ghcr.io/metacontroller/metacontroller:v4.17.2
          command: [/usr/bin/metacontroller]
          args:
            - --apply-strategy=server-side-apply
            - --target-label-selector=leasehold.dev/instance=stable
            - --leader-election
            - --leader-election-id=leasehold-stable
            - --leader-election-namespace=leasehold-system
            - --workers=20
            - --client-go-qps=200
            - --client-go-burst=400
            - --discovery-interval=10s
          env:
            - {name: SSL_CERT_FILE, value: /tls/cert/tls.crt}
          ports:
            - {name: metrics, containerPort: 9999}
          readinessProbe:
            httpGet: {path: /readyz, port: 8081}
            periodSeconds: 2
          # This is the hook server's port. With that dead, Metacontroller is stopped and the lease passes to the other
          # pod. Each restart lasts less than the 15 seconds that it takes to claim a lease, so it cannot come back.
          livenessProbe:
            httpGet: {path: /healthz, port: 8080}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
            terminationGracePeriodSeconds: 2
          volumeMounts:
            - {name: cert, mountPath: /tls/cert, readOnly: true}
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
          # No memory limit: its caches grow with the cluster, and a limit would turn growth into an outage.
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        # For a heap snapshot.
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
        - name: cert
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        - name: key
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - configMap:
                  name: kube-root-ca.crt
                  items: [{key: ca.crt, path: ca.crt}]
