format: 1
name: vcd-simulator
description: A simulator of VMware Cloud Director, with the configuration and credentials that lead the disk driver to it
install:
  - kustomize: .
    certificate: {service: vcd, namespace: vcd-simulator, output: tls}
images:
  driverlab.invalid/runtime:latest:
    base: python
    files: {/app/runtime: ../../runtime}
