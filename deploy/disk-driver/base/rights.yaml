apiVersion: v1
kind: ServiceAccount
metadata: {name: disk-driver-controller}
---
# For the sidecars, ours or the stock ones. The driver itself never calls Kubernetes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: disk-driver-controller}
rules:
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, patch, update, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [persistentvolumeclaims/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes], verbs: [get, list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [get, list, watch, patch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: disk-driver-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: disk-driver-controller}
subjects:
  - {kind: ServiceAccount, name: disk-driver-controller, namespace: kube-system}
