# Site reliability teams: agents on every node, load balancers, and a role for whoever is on call.
apiVersion: leasehold.dev/v1alpha1
kind: Tier
metadata:
  name: sre
spec:
  podSecurity: baseline
  quota:
    requests.cpu: "64"
    requests.memory: 256Gi
    limits.memory: 512Gi
    requests.storage: 2Ti
    pods: 1000
    services.loadbalancers: 4
    services.nodeports: 16 # a load balancer takes one for each of its ports
  network:
    ingressNamespaces: [ingress-nginx, monitoring]
  rules:
    tolerations: ["*"]
    serviceTypes: [ClusterIP, LoadBalancer, ExternalName]
    hosts: [ops.example.com]
  roles:
    - {name: responder, clusterRole: incident-responder}
  selfService: {maxNamespaces: 20}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: incident-responder
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete]}
  - {apiGroups: [""], resources: [pods/log, events], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [deployments/scale, statefulsets/scale], verbs: [get, update, patch]}
---
# Metacontroller binds only the roles that it has been given by name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bind-incident-responder
  labels: {leasehold.dev/aggregate-to-controller: "true"}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [incident-responder], verbs: [bind]}
