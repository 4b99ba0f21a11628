# One front door for browsers. It needs a ConfigMap and a Secret, and ingress/ or http-route/. See docs/gateway.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - account.yaml
  - deployment.yaml
