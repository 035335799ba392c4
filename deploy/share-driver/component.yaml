format: 1
name: share-driver
description: A CSI node plugin that projects a shared Secret or ConfigMap into the pods that may read it
settings:
  relistInterval: 10m           # the backstop; changes are normally applied as they happen
  excludedNamespaces: defaults  # comma-separated; "defaults" stands for the documented 25
install:
  - manifests: [manifests/]
images:
  driverlab.invalid/runtime:latest:
    base: python
    files: {/app/runtime: ../../runtime}
csi:
  driver: csi-driver-projected-resource.openshift.io
  nodePlugin: {namespace: csi-driver-projected-resource, selector: app=share-driver, container: driver}
