apiVersion: apps/v1
kind: Deployment
metadata:
  name: leasehold-gateway
  namespace: leasehold-system
spec:
  template:
    spec:
      initContainers:
        # The image with the certificates has no programs.
        - name: tools
          image: localhost/leasehold-gateway:0.1.0
          command: [cp, /bin/busybox, /trust/busybox]
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: &trust
            - {name: trust, mountPath: /trust}
        - name: default
          image: localhost/class-trust
          command:
            - /trust/busybox
            - sh
            - -ec
            - find -L "$TRUST_PATH" -type f -exec awk 1 {} + >"/trust/$CLASS.pem"
          env:
            - {name: CLASS, value: default}
            - {name: TRUST_PATH, value: /certificates}
          securityContext: *restricted
          volumeMounts: *trust
