apiVersion: v1
kind: Namespace
metadata:
  name: csi-driver-projected-resource
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: share-driver, namespace: csi-driver-projected-resource}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: share-driver}
rules:
  - {apiGroups: [projectedresource.storage.openshift.io], resources: [shares], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [secrets, configmaps], verbs: [get, list, watch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], verbs: [list, watch]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {nonResourceURLs: [/readyz/informer-sync], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: share-driver}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: share-driver}
subjects:
  - {kind: ServiceAccount, name: share-driver, namespace: csi-driver-projected-resource}
