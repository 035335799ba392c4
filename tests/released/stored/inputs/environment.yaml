# driverlab up --environment fixtures/environments/labelled-nodes.yaml
format: 1
provider: local
k8s: 1.33
nodes:
  - &storage
    labels: {topology.kubernetes.io/zone: east, node-role.kubernetes.io/storage: "", disk: ssd}
  - <<: *storage
    taints: [{key: dedicated, value: storage, effect: NoSchedule}]
components:
  - name: share-driver
    settings: {relistInterval: 1m}
