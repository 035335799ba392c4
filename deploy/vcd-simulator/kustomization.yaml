resources: [simulator.yaml, tenant.yaml]
generatorOptions: {disableNameSuffixHash: true}
secretGenerator:
  - {name: certificate, namespace: vcd-simulator, type: kubernetes.io/tls, files: [tls/tls.crt, tls/tls.key]}
configMapGenerator:
  - {name: vcloud-ca, namespace: kube-system, files: [ca.crt=tls/tls.crt]}
