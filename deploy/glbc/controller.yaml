apiVersion: v1
kind: Namespace
metadata: {name: "${namespace}"}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: glbc, namespace: "${namespace}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "${namespace}-glbc"}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [cert-manager.io], resources: [issuers, certificates], verbs: [create, patch, delete]}
  # On kcp, where the tenants' objects are reached through the export.
  - {apiGroups: [apis.kcp.io], resources: [apiexportendpointslices], verbs: [get]}
  - {apiGroups: [apis.kcp.io], resources: [apiexports/content], resourceNames: [glbc], verbs: ["*"]}
  # On a plain cluster.
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [get, list, watch, patch]}
  - {apiGroups: [kuadrant.dev], resources: [dnsrecords, dnsrecords/status], verbs: [list, watch, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "${namespace}-glbc"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "${namespace}-glbc"}
subjects:
  - {kind: ServiceAccount, name: glbc, namespace: "${namespace}"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: glbc, namespace: "${namespace}"}
spec:
  replicas: 1
  selector:
    matchLabels: {app: glbc}
  template:
    metadata:
      labels: {app: glbc}
    spec:
      serviceAccountName: glbc
      terminationGracePeriodSeconds: 2
      containers:
        - name: controller
          image: driverlab.invalid/runtime:latest
          command: [python, -m, runtime.glbc]
          args:
            - --hub=${hub}
            - --domain=${domain}
            - --dns-server=${dnsServer}
            - --ttl=${ttl}
            - --glbc-tls-provider=${tlsProvider}
          env:
            - {name: DNS_TOKEN, value: glbc-dns}
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          readinessProbe: {tcpSocket: {port: 8081}, periodSeconds: 1}
