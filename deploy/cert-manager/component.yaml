format: 1
name: cert-manager
description: The real cert-manager, from its own release
optional: true
install:
  - manifests:
      - url: https://github.com/cert-manager/cert-manager/releases/download/v1.21.1/cert-manager.yaml
        sha256: 5f6a499b8c1857d57f560f536e0dcc830914b45c420899fe7ad0692c8624e408
