apiVersion: leasehold.dev/v1alpha1
kind: Workspace
metadata:
  name: api
  namespace: billing
spec:
  class: teams
  devfile:
    schemaVersion: 2.3.0
    components:
      - name: tools
        container: {image: "node:24"}
