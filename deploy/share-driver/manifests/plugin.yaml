apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: csi-driver-projected-resource.openshift.io}
spec:
  podInfoOnMount: true
  volumeLifecycleModes: [Ephemeral]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: share-driver, namespace: csi-driver-projected-resource}
spec:
  selector:
    matchLabels: {app: share-driver}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 100%}
  template:
    metadata:
      labels: {app: share-driver}
    spec:
      serviceAccountName: share-driver
      nodeSelector: {kubernetes.io/os: linux}
      priorityClassName: system-node-critical
      containers:
        - name: driver
          image: driverlab.invalid/runtime:latest
          command: [python, -m, runtime.share_driver]
          args:
            - --nodeid=$(NODE_NAME)
            - --endpoint=unix:///csi/csi.sock
            - --kubelet-registration-path=${kubeletRoot}/plugins/share-driver/csi.sock
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          securityContext: {privileged: true}
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: registration, mountPath: /registration}
            - {name: pods, mountPath: "${kubeletRoot}/pods", mountPropagation: Bidirectional}
            - {name: state, mountPath: /var/lib/share-driver, mountPropagation: Bidirectional}
      volumes:
        - {name: socket, hostPath: {path: "${kubeletRoot}/plugins/share-driver", type: DirectoryOrCreate}}
        - {name: registration, hostPath: {path: "${kubeletRoot}/plugins_registry", type: Directory}}
        - {name: pods, hostPath: {path: "${kubeletRoot}/pods", type: Directory}}
        - {name: state, hostPath: {path: /var/lib/share-driver, type: DirectoryOrCreate}}
