apiVersion: apps/v1
kind: StatefulSet
metadata: {name: scripted-node}
spec:
  selector: {matchLabels: {app: node}}
  template:
    metadata: {labels: {app: node}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: driver
          image: driverlab.invalid/scripted:latest
          command: [python, -m, plugin, --nodeid=any, "--endpoint=unix:///csi/csi.sock"]
          args: [--kubelet-registration-path=/var/lib/kubelet/plugins/scripted/csi.sock]
          volumeMounts: [{name: socket, mountPath: /csi}, {name: registry, mountPath: /registration}]
      volumes:
        - {name: socket, hostPath: {path: /var/lib/kubelet/plugins/scripted, type: DirectoryOrCreate}}
        - {name: registry, hostPath: {path: /var/lib/kubelet/plugins_registry}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: scripted-controller}
spec:
  selector: {matchLabels: {app: controller}}
  strategy: {type: Recreate}
  template:
    metadata: {labels: {app: controller}}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: {runAsNonRoot: true}
      containers:
        - name: driver
          image: driverlab.invalid/scripted:latest
          command: [python, -m, plugin, --nodeid=any, "--endpoint=unix:///csi/csi.sock"]
          securityContext: {runAsUser: 1000, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: socket, mountPath: /csi}]
        # As another user it cannot reach the driver's own socket, so it is ready only through the proxy's.
        - name: sidecar
          image: driverlab.invalid/scripted:latest
          command: [sleep, "3600"]
          securityContext: {runAsUser: 2000}
          volumeMounts: [{name: socket, mountPath: /csi}]
          startupProbe:
            exec: {command: [python, -Sc, "import socket; socket.socket(socket.AF_UNIX).connect('/csi/csi.sock')"]}
            periodSeconds: 1
            timeoutSeconds: 10
            failureThreshold: 180
      volumes: [{name: socket, emptyDir: {}}]
