apiVersion: v1
kind: Namespace
metadata:
  name: vcd-simulator
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: v1
kind: Service
metadata: {name: vcd, namespace: vcd-simulator}
spec:
  selector: {app: vcd-simulator}
  ports:
    - {name: api, port: 443, targetPort: 8443}
    - {name: control, port: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: vcd-simulator, namespace: vcd-simulator}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: vcd-simulator}
  template:
    metadata:
      labels: {app: vcd-simulator}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: simulator
          image: driverlab.invalid/runtime:latest
          command: [python, -m, runtime.vcd_simulator]
          env:
            - {name: CONTROL_TOKEN, value: simulator}
            - {name: VCD_USER, value: simulated-user}
            - {name: VCD_PASSWORD, value: simulated-password}
          readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 1}
          volumeMounts:
            - {name: shared, mountPath: /shared}
            - {name: certificate, mountPath: /tls}
      volumes:
        # The directory that the provider shares between all nodes.
        - {name: shared, hostPath: {path: /mnt/driverlab, type: DirectoryOrCreate}}
        - {name: certificate, secret: {secretName: certificate}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: vcd-simulator-agent, namespace: vcd-simulator}
spec:
  selector:
    matchLabels: {app: vcd-simulator-agent}
  template:
    metadata:
      labels: {app: vcd-simulator-agent}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      containers:
        - name: agent
          image: driverlab.invalid/runtime:latest
          command: [python, -m, runtime.vcd_simulator.agent]
          env:
            - {name: CONTROL_TOKEN, value: simulator}
            - {name: SIMULATOR, value: "http://vcd.vcd-simulator.svc:8080"}
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          securityContext: {privileged: true}
          volumeMounts:
            - {name: shared, mountPath: /shared}
            - {name: devices, mountPath: /host/dev}
      volumes:
        - {name: shared, hostPath: {path: /mnt/driverlab, type: DirectoryOrCreate}}
        - {name: devices, hostPath: {path: /dev}}
