apiVersion: apps/v1
kind: Deployment
metadata:
  name: leasehold
  namespace: leasehold-system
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
      containers:
        - name: hooks
          image: localhost/leasehold:0.1.0
          args:
            - serve
            - --host=0.0.0.0
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --client-ca=/tls/ca.crt
            - --health-port=8080
          ports:
            - {name: https, containerPort: 8443}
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
          lifecycle:
            # New connections keep arriving until every node has dropped the pod from the Service.
            preStop:
              sleep: {seconds: 5}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        # For a heap snapshot.
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
        - name: tls
          secret: {secretName: leasehold-server, defaultMode: 288} # 0440
---
apiVersion: v1
kind: Service
metadata:
  name: leasehold
  namespace: leasehold-system
spec:
  selector:
    app.kubernetes.io/name: leasehold
    app.kubernetes.io/instance: stable
  ports:
    - {name: https, port: 443, targetPort: https}
