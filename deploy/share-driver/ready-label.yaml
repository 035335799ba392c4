# The right to label nodes, which the driver needs only with readyLabel.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: share-driver-ready-label}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: share-driver-ready-label}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: share-driver-ready-label}
subjects:
  - {kind: ServiceAccount, name: share-driver, namespace: csi-driver-projected-resource}
