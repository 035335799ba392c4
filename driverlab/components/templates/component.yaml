# yaml-language-server: $schema=component.schema.json
format: 1
name: my-driver

# Done in order. Paths are relative to this file, and your files are never edited.
install:
  - manifests: [manifests/]     # files, directories, or {url: ..., sha256: ...}
    namespace: my-driver
  # - kustomize: config/default
  # - helm: {chart: chart/, release: my-driver, namespace: my-driver, values: {}}

# Images to build instead of pulling, under the names that your manifests use.
# images:
#   registry.example.com/my-driver:latest:
#     binary: bin/my-driver     # or archive: image.tar, or docker: NAME

# What `driverlab check` needs to know.
csi:
  driver: my-driver.example.com
  nodePlugin: {namespace: my-driver, selector: app=my-driver, container: driver}
  # controller: {namespace: my-driver, selector: app=my-driver-controller, container: driver}
  # setup: [setup.yaml]         # applied for each scenario, with ${NAMESPACE} filled in
  volumes:
    - name: inline
      volume: {csi: {driver: my-driver.example.com}}
      # expectFiles: [token]
    # - name: dynamic
    #   claim: {storageClassName: my-class, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
