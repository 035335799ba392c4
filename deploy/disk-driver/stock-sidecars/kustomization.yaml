resources: [../base]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: disk-driver-controller, namespace: kube-system}
      spec:
        template:
          spec:
            containers:
              - name: provisioner
                image: registry.k8s.io/sig-storage/csi-provisioner:v6.3.0
                command: null
                args: [--csi-address=/csi/csi.sock, --timeout=300s]
              - name: attacher
                image: registry.k8s.io/sig-storage/csi-attacher:v4.12.0
                command: null
                args: [--csi-address=/csi/csi.sock, --timeout=180s]
