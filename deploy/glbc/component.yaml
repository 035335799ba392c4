format: 1
name: glbc
description: The global load balancer controller. It is deployed into a workspace, and runs wherever that is synced to
settings:
  namespace: kcp-glbc
  domain: dev.hcpapps.net
  dnsServer: ""           # the address of the node on which glbc-dns runs
  ttl: 60
  tlsProvider: glbc-ca    # or cert-manager, which must work on the same workspace
  hub: kubernetes         # this and the next are filled in by the workspace
  ingressIdentity: ""
install:
  - {when: hub=kcp, manifests: [export.yaml]}
  - {when: hub=kubernetes, manifests: [crd.yaml]}
  - manifests: [controller.yaml]
images:
  driverlab.invalid/runtime:latest:
    base: python
    files: {/app/runtime: ../../runtime}
