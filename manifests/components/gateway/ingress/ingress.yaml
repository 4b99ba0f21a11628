apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: leasehold-gateway
  namespace: leasehold-system
  # For ingress-nginx. Give another controller the same: long-lived WebSockets, and uploads of any size.
  annotations:
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-buffer-size: 16k
spec:
  tls:
    - hosts: ["*.DOMAIN"]
      secretName: leasehold-gateway-tls
  rules:
    - host: "*.DOMAIN"
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: leasehold-gateway
                port: {name: http}
