# Packages with webhooks depend on it. Check the digest against https://charts.jetstack.io/index.yaml before you use it.
apiVersion: leasehold.dev/v1alpha1
kind: Package
metadata:
  name: cert-manager
spec:
  description: Issues and renews certificates, among them those of other Packages' webhooks.
  scope: Cluster
  versions:
    - version: 1.21.1
      kubeVersion: ">=1.22.0"
      provides:
        - acme.cert-manager.io/v1/Challenge
        - acme.cert-manager.io/v1/Order
        - cert-manager.io/v1/CertificateRequest
        - cert-manager.io/v1/Certificate
        - cert-manager.io/v1/ClusterIssuer
        - cert-manager.io/v1/Issuer
      chart:
        repository: https://charts.jetstack.io
        name: cert-manager
        version: v1.21.1
        digest: sha256:c27101f3f3e2349fb4a9e704316105bf7b52ad73b8c8257d3498ef7f2f6a4adc
      rights:
        - apiGroups: [acme.cert-manager.io]
          resources: [challenges, orders]
          verbs: [get, list, watch, create, update, patch, delete, deletecollection]
        - {apiGroups: [acme.cert-manager.io], resources: [challenges/finalizers, orders/finalizers], verbs: [update]}
        - {apiGroups: [acme.cert-manager.io], resources: [challenges/status, orders/status], verbs: [update, patch]}
        - apiGroups: [admissionregistration.k8s.io]
          resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions]}
        - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [get, list, watch, update, patch]}
        - {apiGroups: [apps], resources: [deployments]}
        - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
        - {apiGroups: [batch], resources: [jobs]}
        - apiGroups: [cert-manager.io]
          resources: [certificaterequests, certificates, issuers]
          verbs: [get, list, watch, create, update, patch, delete, deletecollection]
        - apiGroups: [cert-manager.io]
          resources: [certificaterequests/finalizers, certificates/finalizers, clusterissuers/finalizers, issuers/finalizers]
          verbs: [update]
        - apiGroups: [cert-manager.io]
          resources: [certificaterequests/status, certificates/status, clusterissuers/status, issuers/status]
          verbs: [update, patch]
        - {apiGroups: [cert-manager.io], resources: [clusterissuers], verbs: [get, list, watch, update, patch]}
        - {apiGroups: [cert-manager.io], resources: [signers], verbs: [approve]}
        - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [get, list, watch, update]}
        - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/status], verbs: [update, patch]}
        - {apiGroups: [certificates.k8s.io], resources: [signers], verbs: [sign]}
        - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, patch]}
        - {apiGroups: [gateway.networking.k8s.io], resources: [gateways, listenersets], verbs: [get, list, watch]}
        - apiGroups: [gateway.networking.k8s.io]
          resources: [gateways/finalizers, httproutes/finalizers, listenersets/finalizers]
          verbs: [update]
        - apiGroups: [gateway.networking.k8s.io]
          resources: [httproutes]
          verbs: [get, list, watch, create, update, delete]
        - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [get, list, watch, create, update, delete]}
        - {apiGroups: [networking.k8s.io], resources: [ingresses/finalizers], verbs: [update]}
        - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings, clusterroles, rolebindings, roles]}
        - {apiGroups: [route.openshift.io], resources: [routes/custom-host], verbs: [create]}
        - {apiGroups: [""], resources: [events], verbs: [get, create, update, patch]}
        - {apiGroups: [""], resources: [namespaces], verbs: [get, create]}
        - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, delete]}
        - {apiGroups: [""], resources: [secrets, serviceaccounts, services]}
      values:
        crds: {enabled: true}
        global: {leaderElection: {namespace: cert-manager}}
      settable: [replicaCount, resources, nodeSelector, tolerations, extraArgs]
