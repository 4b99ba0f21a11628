apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: leasehold-gateway
  namespace: leasehold-system
spec:
  parentRefs:
    - {name: public, namespace: gateway-system, sectionName: https}
  hostnames: ["*.DOMAIN"]
  rules:
    - backendRefs:
        - {name: leasehold-gateway, port: 80}
      # No limit: a download or a stream of events may take any time.
      timeouts: {request: 0s}
