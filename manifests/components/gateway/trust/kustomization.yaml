# Gives the gateway the private CA of the class `default`, from the image that the class's `trust` names.
# Set that image in place of localhost/class-trust. See docs/gateway.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: copy.yaml
