apiVersion: v1
kind: ServiceAccount
metadata: {name: traefik}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: traefik}
rules:
  - apiGroups: ["", discovery.k8s.io, networking.k8s.io]
    resources: [services, secrets, nodes, endpointslices, ingresses, ingressclasses]
    verbs: [get, list, watch]
  - {apiGroups: [networking.k8s.io], resources: [ingresses/status], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: traefik}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: traefik}
subjects:
  - {kind: ServiceAccount, name: traefik, namespace: traefik}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: traefik}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: traefik}
  template:
    metadata:
      labels: {app: traefik}
    spec:
      hostNetwork: true
      serviceAccountName: traefik
      terminationGracePeriodSeconds: 1
      containers:
        - name: traefik
          image: driverlab.invalid/traefik:latest
          args:
            - --global.checknewversion=false
            - --global.sendanonymoususage=false
            - --entrypoints.web.address=:80
            - --entrypoints.websecure.address=:443
            - --entrypoints.websecure.http.tls=true
            - --providers.providersthrottleduration=10ms
            - --providers.kubernetesingress.ingressendpoint.ip=$(ADDRESS)
          env:
            - {name: ADDRESS, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
          readinessProbe: {tcpSocket: {port: 443}, periodSeconds: 1}
