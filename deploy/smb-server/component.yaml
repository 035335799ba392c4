format: 1
name: smb-server
description: A real SMB server, Samba, which shares //smb.smb-server.svc.cluster.local/share
settings:
  serverNode: ""   # filled in by an environment that has a node for servers
  smbUser: tester
  smbPassword: smb-test-password
install:
  - {manifests: [server.yaml], namespace: smb-server}
images:
  driverlab.invalid/smb-server:latest:
    packages: [samba]
    files: {/etc/samba/smb.conf: smb.conf, /start.sh: start.sh}
    entrypoint: [sh, /start.sh]
