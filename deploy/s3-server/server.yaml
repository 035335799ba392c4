apiVersion: v1
kind: Secret
metadata: {name: s3}
stringData:
  accessKeyID: "${s3AccessKey}"
  secretAccessKey: "${s3SecretKey}"
  endpoint: "http://s3.s3-server.svc.cluster.local:9000"
---
apiVersion: v1
kind: Service
metadata: {name: s3}
spec:
  selector: {app: s3-server}
  ports: [{port: 9000}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: s3-server}
spec:
  selector:
    matchLabels: {app: s3-server}
  template:
    metadata:
      labels: {app: s3-server}
    spec:
      nodeName: "${serverNode}"
      terminationGracePeriodSeconds: 1
      enableServiceLinks: false
      containers:
        - name: server
          image: driverlab.invalid/s3-server:latest
          env:
            - {name: MINIO_ROOT_USER, valueFrom: {secretKeyRef: {name: s3, key: accessKeyID}}}
            - {name: MINIO_ROOT_PASSWORD, valueFrom: {secretKeyRef: {name: s3, key: secretAccessKey}}}
          readinessProbe: {tcpSocket: {port: 9000}, periodSeconds: 2, timeoutSeconds: 10}
          volumeMounts: [{name: export, mountPath: /export}]
      volumes: [{name: export, emptyDir: {}}]
