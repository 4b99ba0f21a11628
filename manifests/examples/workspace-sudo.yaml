# Workspaces in which people are root, and can install packages. Nodes need user namespaces: Linux 6.3 and
# containerd 2.0 or CRI-O 1.25, and a storage driver whose file system supports idmap mounts.
apiVersion: leasehold.dev/v1alpha1
kind: WorkspaceClass
metadata:
  name: sudo
spec:
  user: {uid: 0}
  userNamespace: true
---
# `restricted` refuses uid 0, so this Tier has `baseline`, and makes up for it by refusing any pod outside a user namespace.
apiVersion: leasehold.dev/v1alpha1
kind: Tier
metadata:
  name: sudo
spec:
  podSecurity: baseline
  rules:
    requireUserNamespaces: true
    workspaceClasses: [sudo]
