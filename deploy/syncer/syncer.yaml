apiVersion: v1
kind: ServiceAccount
metadata: {name: "syncer-${identity}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "syncer-${identity}"}
rules:
  - apiGroups: ["", apps, networking.k8s.io]
    resources: [namespaces, secrets, configmaps, serviceaccounts, services, deployments, ingresses]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "syncer-${identity}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "syncer-${identity}"}
subjects:
  - {kind: ServiceAccount, name: "syncer-${identity}", namespace: kcp-syncer}
---
apiVersion: v1
kind: Secret
metadata: {name: "syncer-${identity}"}
stringData: {kubeconfig: "${kubeconfig}"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: "syncer-${identity}"}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {syncer: "${identity}"}
  template:
    metadata:
      labels: {syncer: "${identity}"}
    spec:
      serviceAccountName: syncer-${identity}
      terminationGracePeriodSeconds: 2
      containers:
        - name: syncer
          image: driverlab.invalid/runtime:latest
          command: [python, -m, runtime.syncer, --kubeconfig=/workspace/kubeconfig]
          args: ["--identity=${identity}", "--cluster=${cluster}", "--kinds=${kinds}", "--schedule=${schedule}"]
          volumeMounts: [{name: workspace, mountPath: /workspace}]
          readinessProbe: {tcpSocket: {port: 8081}, periodSeconds: 1}
      volumes:
        - {name: workspace, secret: {secretName: "syncer-${identity}"}}
