format: 1
name: disk-driver
description: A CSI driver for VMware Cloud Director's named disks, here against the simulator
requires: [vcd-simulator]
settings:
  sidecars: own   # or stock: the real external-provisioner and external-attacher, which have to be pulled
  kubeletRoot: /var/lib/kubelet   # filled in by an environment that moves it
install:
  - {when: sidecars=own, kustomize: base/}
  - {when: sidecars=stock, kustomize: stock-sidecars/}
images:
  driverlab.invalid/disk-runtime:latest:
    base: python
    programs: [e2fsprogs]
    files: {/app/runtime: ../../runtime}
csi:
  driver: named-disk.csi.cloud-director.vmware.com
  nodePlugin: {namespace: kube-system, selector: app=disk-driver-node, container: driver}
  controller: {namespace: kube-system, selector: app=disk-driver-controller, container: driver}
  needs: [loop]
  setup: [check-setup.yaml]
  backend:
    addresses: ["vcd.vcd-simulator.svc:443"]
    command: [kubectl, exec, -n, vcd-simulator, deploy/vcd-simulator, --, python, -m, runtime.vcd_simulator.listing]
  filesystems: [ext4, ext2]
  volumes:
    - name: dynamic
      claim: {storageClassName: "${NAMESPACE}", accessModes: [ReadWriteOnce], resources: {requests: {storage: 16Mi}}}
    - name: block
      claim:
        storageClassName: "${NAMESPACE}"
        volumeMode: Block
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 16Mi}}
