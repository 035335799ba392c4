apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: "${NAMESPACE}"}
provisioner: named-disk.csi.cloud-director.vmware.com
