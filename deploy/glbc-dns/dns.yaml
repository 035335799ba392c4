apiVersion: v1
kind: ConfigMap
metadata: {name: corefile}
data:
  Corefile: |
    ${domain}:53 {
      bind {$ADDRESS}
      errors
      file /zone/db {
        reload 200ms
      }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: glbc-dns}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: glbc-dns}
  template:
    metadata:
      labels: {app: glbc-dns}
    spec:
      # On the node's own address, which the environment's other clusters can reach.
      hostNetwork: true
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      containers:
        - name: publisher
          image: driverlab.invalid/dns:latest
          command: [python, -m, runtime.dns_zone]
          env:
            - {name: DOMAIN, value: "${domain}"}
            - {name: CONTROL_TOKEN, value: glbc-dns}
          readinessProbe: {tcpSocket: {port: 8053}, periodSeconds: 1}
          volumeMounts: [{name: zone, mountPath: /zone}]
        - name: coredns
          image: driverlab.invalid/dns:latest
          command: [coredns, -conf, /etc/coredns/Corefile]
          env:
            - {name: ADDRESS, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
          volumeMounts:
            - {name: zone, mountPath: /zone}
            - {name: corefile, mountPath: /etc/coredns}
      volumes:
        - {name: zone, emptyDir: {}}
        - {name: corefile, configMap: {name: corefile}}
