format: 1
name: glbc-dns
description: A real CoreDNS for GLBC's zone, on port 53 of its node
settings: {domain: dev.hcpapps.net}
install:
  - {manifests: [dns.yaml], namespace: glbc-dns}
images:
  driverlab.invalid/dns:latest:
    base: python
    programs: [coredns]
    files: {/app/runtime: ../../runtime}
