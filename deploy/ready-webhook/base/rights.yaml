apiVersion: v1
kind: Namespace
metadata: {name: ready-webhook}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: csi-gcs-webhook, namespace: ready-webhook}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: csi-gcs-webhook}
rules:
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [get, list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: csi-gcs-webhook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: csi-gcs-webhook}
subjects:
  - {kind: ServiceAccount, name: csi-gcs-webhook, namespace: ready-webhook}
