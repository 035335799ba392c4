format: 1
name: s3-server
description: A real S3 server, MinIO, at http://s3.s3-server.svc.cluster.local:9000
settings:
  serverNode: ""   # filled in by an environment that has a node for servers
  s3AccessKey: s3-test-access-key
  s3SecretKey: s3-test-secret-key
install:
  - {manifests: [server.yaml], namespace: s3-server}
images:
  driverlab.invalid/s3-server:latest:
    programs: [minio-server=2025.01.20.14.49.07]
    entrypoint: [minio, server, /export]
    # It must not look for updates.
    env: {MINIO_UPDATE: "off", MINIO_BROWSER: "off"}
