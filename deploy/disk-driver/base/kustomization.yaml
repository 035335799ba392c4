namespace: kube-system
resources: [rights.yaml, controller.yaml, node.yaml]
