# Metacontroller reads the CA and its client certificate once, when it starts or a CompositeController's spec changes.
# So both last ten years and are renewed after five, and the CA keeps its key: the copies in a running Metacontroller
# stay good for five years after a renewal. The server's certificate is short-lived, because the server reloads it.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: leasehold-self-signed
  namespace: leasehold-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: leasehold-ca
  namespace: leasehold-system
spec:
  secretName: leasehold-ca
  commonName: leasehold-ca
  isCA: true
  duration: 87600h0m0s
  renewBefore: 43800h0m0s
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {name: leasehold-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: leasehold-ca
  namespace: leasehold-system
spec:
  ca: {secretName: leasehold-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: leasehold-server
  namespace: leasehold-system
spec:
  secretName: leasehold-server
  commonName: leasehold.leasehold-system.svc
  dnsNames: [leasehold.leasehold-system.svc, leasehold-canary.leasehold-system.svc]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {name: leasehold-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: leasehold-client
  namespace: leasehold-system
spec:
  secretName: leasehold-client
  commonName: metacontroller
  usages: [digital signature, client auth]
  duration: 87600h0m0s
  renewBefore: 43800h0m0s
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {name: leasehold-ca}
