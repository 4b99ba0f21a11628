apiVersion: leasehold.dev/v1alpha1
kind: Workspace
metadata:
  name: api
  namespace: payments
spec:
  devfile:
    schemaVersion: 2.3.0
    projects:
      - name: app
        git:
          remotes:
            origin: https://github.com/devfile-samples/nodejs-mongodb-sample.git
    components:
      - name: tools
        container:
          image: node:24
          memoryLimit: 2Gi
          env:
            - {name: PORT, value: 8080}
          endpoints:
            - {name: http, targetPort: 8080}
    commands:
      - id: install
        exec: {component: tools, commandLine: npm install}
      - id: test
        exec: {component: tools, commandLine: npm test, group: {kind: test, isDefault: true}}
    events:
      postStart: [install]
