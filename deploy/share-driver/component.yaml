format: 1
name: share-driver
description: A CSI node plugin that projects a shared Secret or ConfigMap into the pods that may read it
settings:
  relistInterval: 10m           # the backstop; changes are normally applied as they happen
  excludedNamespaces: defaults  # comma-separated; "defaults" stands for the documented 25
  readyLabel: false             # label each node DRIVER/driver-ready while the driver is registered there
  kubeletRoot: /var/lib/kubelet # filled in by an environment that moves it
install:
  - when: readyLabel=true
    manifests: [ready-label.yaml]
  - manifests: [manifests/]
patches:
  - target: {kind: DaemonSet}
    patch:
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--share-relist-interval=${relistInterval}"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--excluded-namespaces=${excludedNamespaces}"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--ready-label=${readyLabel}"}
images:
  driverlab.invalid/runtime:latest:
    base: python
    files: {/app/runtime: ../../runtime}
csi:
  driver: csi-driver-projected-resource.openshift.io
  nodePlugin: {namespace: csi-driver-projected-resource, selector: app=share-driver, container: driver}
  setup: [check-setup.yaml]
  volumes:
    - name: inline
      volume:
        csi: {driver: csi-driver-projected-resource.openshift.io, volumeAttributes: {share: "${NAMESPACE}"}}
      expectFiles: ["secrets/${NAMESPACE}:shared/token"]
contracts: [contract.py]
