apiVersion: apps/v1
kind: Deployment
metadata: {name: csi-gcs-webhook-server, namespace: ready-webhook}
spec:
  replicas: 2
  selector:
    matchLabels: {app: ready-webhook}
  template:
    metadata:
      labels: {app: ready-webhook}
    spec:
      serviceAccountName: csi-gcs-webhook
      nodeSelector: {kubernetes.io/os: linux}
      securityContext: {runAsNonRoot: true, runAsUser: 65534}
      containers:
        - name: server
          image: driverlab.invalid/runtime:latest
          command: [python, -m, runtime.ready_webhook]
          readinessProbe:
            httpGet: {path: /healthz, port: 9443, scheme: HTTPS}
            periodSeconds: 1
            timeoutSeconds: 5
          volumeMounts: [{name: certificate, mountPath: /tls, readOnly: true}]
      volumes:
        - {name: certificate, secret: {secretName: csi-gcs-webhook}}
---
apiVersion: v1
kind: Service
metadata: {name: csi-gcs-webhook-server, namespace: ready-webhook}
spec:
  selector: {app: ready-webhook}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: csi-gcs-webhook-server, namespace: ready-webhook}
spec:
  maxUnavailable: 50%
  selector:
    matchLabels: {app: ready-webhook}
