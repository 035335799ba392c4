apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: named-disk.csi.cloud-director.vmware.com}
spec: {attachRequired: true, podInfoOnMount: false}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: disk-driver-node}
spec:
  selector:
    matchLabels: {app: disk-driver-node}
  template:
    metadata:
      labels: {app: disk-driver-node}
    spec:
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      priorityClassName: system-node-critical
      containers:
        - name: driver
          image: driverlab.invalid/disk-runtime:latest
          command: [python, -m, runtime.disk_driver]
          args:
            - --nodeid=$(NODE_ID)
            - --endpoint=unix:///csi/csi.sock
            - --kubelet-registration-path=${kubeletRoot}/plugins/disk-driver/csi.sock
          env:
            - {name: NODE_ID, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          securityContext: {privileged: true}
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: registration, mountPath: /registration}
            - {name: kubelet, mountPath: "${kubeletRoot}", mountPropagation: Bidirectional}
            - {name: devices, mountPath: /dev}
      volumes:
        - {name: socket, hostPath: {path: "${kubeletRoot}/plugins/disk-driver", type: DirectoryOrCreate}}
        - {name: registration, hostPath: {path: "${kubeletRoot}/plugins_registry", type: Directory}}
        - {name: kubelet, hostPath: {path: "${kubeletRoot}", type: Directory}}
        - {name: devices, hostPath: {path: /dev}}
