# What a volume needs before it can be mounted, for `driverlab check`.
apiVersion: v1
kind: Secret
metadata: {name: shared}
stringData: {token: "secret-of-${NAMESPACE}", region: far-away-in-the-north}
---
apiVersion: projectedresource.storage.openshift.io/v1alpha1
kind: Share
metadata: {name: "${NAMESPACE}"}
spec:
  backingResource: {kind: Secret, namespace: "${NAMESPACE}", name: shared}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "${NAMESPACE}"}
rules:
  - {apiGroups: [projectedresource.storage.openshift.io], resources: [shares], resourceNames: ["${NAMESPACE}"], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "${NAMESPACE}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "${NAMESPACE}"}
subjects:
  - {kind: ServiceAccount, name: default, namespace: "${NAMESPACE}"}
