apiVersion: v1
kind: Service
metadata: {name: nfs}
spec:
  selector: {app: nfs-server}
  ports: [{port: 2049}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: nfs-server}
spec:
  selector:
    matchLabels: {app: nfs-server}
  template:
    metadata:
      labels: {app: nfs-server}
    spec:
      nodeName: "${serverNode}"
      terminationGracePeriodSeconds: 1
      enableServiceLinks: false
      containers:
        - name: server
          image: driverlab.invalid/nfs-server:latest
          securityContext:
            capabilities: {add: [DAC_READ_SEARCH]}   # it opens files by their handles
          readinessProbe: {tcpSocket: {port: 2049}, periodSeconds: 2, timeoutSeconds: 10}
          volumeMounts: [{name: export, mountPath: /export}]
      volumes: [{name: export, emptyDir: {}}]
