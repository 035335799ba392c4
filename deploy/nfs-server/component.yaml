format: 1
name: nfs-server
description: A real NFS 4 server, NFS-Ganesha, which exports / at nfs.nfs-server.svc.cluster.local
settings:
  serverNode: ""   # filled in by an environment that has a node for servers
install:
  - {manifests: [server.yaml], namespace: nfs-server}
images:
  driverlab.invalid/nfs-server:latest:
    packages: [nfs-ganesha, nfs-ganesha-vfs, netbase]
    files: {/etc/ganesha/ganesha.conf: ganesha.conf}
    entrypoint: [ganesha.nfsd, -F, -L, /dev/stdout, -p, /run/ganesha.pid]
