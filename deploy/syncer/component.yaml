format: 1
name: syncer
description: Syncs a workspace's workloads into a cluster. `driverlab sync` fills in the settings and deploys it
settings: {identity: "", cluster: "", kinds: "", schedule: false, kubeconfig: ""}
install:
  - {manifests: [syncer.yaml], namespace: kcp-syncer}
images:
  driverlab.invalid/runtime:latest:
    base: python
    files: {/app/runtime: ../../runtime}
