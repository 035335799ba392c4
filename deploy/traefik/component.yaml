format: 1
name: traefik
description: The real Traefik as an ingress controller, on ports 80 and 443 of its node
install:
  - {manifests: [traefik.yaml], namespace: traefik}
images:
  driverlab.invalid/traefik:latest:
    base: python
    programs: [traefik]
    entrypoint: [traefik]
