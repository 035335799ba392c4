# What the owner of a cluster in a real Cloud Director would create. The credentials open nothing but the simulator.
apiVersion: v1
kind: ConfigMap
metadata: {name: vcloud-csi-configmap, namespace: kube-system}
data:
  vcloud-csi-config.yaml: |
    vcd:
      host: https://vcd.vcd-simulator.svc
      org: simulated-org
      vdc: simulated-vdc
    clusterid: urn:vcloud:entity:cse:nativeCluster:simulated
---
apiVersion: v1
kind: Secret
metadata: {name: vcloud-basic-auth, namespace: kube-system}
stringData: {username: simulated-user, password: simulated-password}
