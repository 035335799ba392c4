apiVersion: v1
kind: Secret
metadata: {name: smb}
stringData:
  username: "${smbUser}"
  password: "${smbPassword}"
---
apiVersion: v1
kind: Service
metadata: {name: smb}
spec:
  selector: {app: smb-server}
  ports: [{port: 445}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: smb-server}
spec:
  selector:
    matchLabels: {app: smb-server}
  template:
    metadata:
      labels: {app: smb-server}
    spec:
      nodeName: "${serverNode}"
      terminationGracePeriodSeconds: 1
      enableServiceLinks: false
      containers:
        - name: server
          image: driverlab.invalid/smb-server:latest
          envFrom: [{secretRef: {name: smb}}]
          readinessProbe: {tcpSocket: {port: 445}, periodSeconds: 2, timeoutSeconds: 10}
          volumeMounts: [{name: export, mountPath: /export}]
      volumes: [{name: export, emptyDir: {}}]
