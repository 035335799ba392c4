apiVersion: apps/v1
kind: Deployment
metadata: {name: disk-driver-controller}
spec:
  # There is no leader election, so there must never be two.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: disk-driver-controller}
  template:
    metadata:
      labels: {app: disk-driver-controller}
    spec:
      serviceAccountName: disk-driver-controller
      terminationGracePeriodSeconds: 10
      containers:
        - name: driver
          image: driverlab.invalid/disk-runtime:latest
          command: [python, -m, runtime.disk_driver]
          args:
            - --nodeid=$(NODE_ID)
            - --endpoint=unix:///csi/csi.sock
            - --cloud-config=/etc/kubernetes/vcloud/config/vcloud-csi-config.yaml
            - --ca-file=/etc/kubernetes/vcloud/ca/ca.crt
          env:
            - {name: NODE_ID, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: config, mountPath: /etc/kubernetes/vcloud/config}
            - {name: credentials, mountPath: /etc/kubernetes/vcloud/basic-auth}
            - {name: authority, mountPath: /etc/kubernetes/vcloud/ca}
        - name: provisioner
          image: driverlab.invalid/disk-runtime:latest
          command: [python, -m, runtime.sidecars, provisioner, resizer]
          args: [--csi-address=/csi/csi.sock]
          volumeMounts: [{name: socket, mountPath: /csi}]
        - name: attacher
          image: driverlab.invalid/disk-runtime:latest
          command: [python, -m, runtime.sidecars, attacher]
          args: [--csi-address=/csi/csi.sock]
          volumeMounts: [{name: socket, mountPath: /csi}]
      volumes:
        - {name: socket, emptyDir: {}}
        - {name: config, configMap: {name: vcloud-csi-configmap}}
        - {name: credentials, secret: {secretName: vcloud-basic-auth}}
        - {name: authority, configMap: {name: vcloud-ca, optional: true}}
