apiVersion: apps/v1
kind: Deployment
metadata:
  name: leasehold-gateway
  namespace: leasehold-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: leasehold-gateway
  template:
    metadata:
      labels:
        # Tenants' NetworkPolicies admit this label.
        app.kubernetes.io/name: leasehold-gateway
    spec:
      serviceAccountName: leasehold-gateway
      enableServiceLinks: false
      # So that the pause process reaps a Git that was cut short.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: leasehold-gateway
      containers:
        - name: gateway
          image: localhost/leasehold-gateway:0.1.0
          args:
            - gateway
            - --host=$(POD_IP)
            - --health-port=8081
            - --key-file=/secret/keys.pem
            - --oidc-client-secret-file=/secret/client-secret
            - --trust-dir=/trust
          env:
            # Node 24 would let its young heap alone grow past 100 MiB. The limit is read only at the start.
            - {name: NODE_OPTIONS, value: --max-semi-space-size=16}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          envFrom:
            - configMapRef: {name: leasehold-gateway}
          ports:
            - {name: http, containerPort: 8080}
            - {name: health, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # The ingress learns of an ending pod a little later than the pod does.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            # Room for the processes that read repositories.
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secret, mountPath: /secret, readOnly: true}
            - {name: trust, mountPath: /trust, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: secret
          secret: {secretName: leasehold-gateway, defaultMode: 288}
        - {name: trust, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: leasehold-gateway
  namespace: leasehold-system
spec:
  selector:
    app.kubernetes.io/name: leasehold-gateway
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: leasehold-gateway
  namespace: leasehold-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: leasehold-gateway
