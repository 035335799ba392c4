format: 1
name: ready-webhook
description: A webhook that keeps a CSI driver's pods off the nodes where the driver is not ready
settings:
  driverName: gcs.csi.ofek.dev
  driverPods: app=csi-gcs     # the label of the driver's own pods, which are left alone
  certificates: self-signed   # or cert-manager, which must be deployed first
install:
  - when: certificates=self-signed
    kustomize: self-signed/
    certificate: {service: csi-gcs-webhook-server, namespace: ready-webhook, output: self-signed/tls}
  - when: certificates=cert-manager
    kustomize: cert-manager/
patches:
  - target: {kind: Deployment}
    patch:
      - op: add
        path: /spec/template/spec/containers/0/args
        value: ["--driver-name=${driverName}", "--driver-pods=${driverPods}"]
webhook:
  setup: [check-setup.yaml]
  samples:
    - name: inline
      object:
        apiVersion: v1
        kind: Pod
        spec:
          containers: [{name: main, image: busybox}]
          volumes: [{name: data, csi: {driver: "${driverName}"}}]
      expect: {spec: {nodeSelector: {"${driverName}/driver-ready": "true"}}}
    - name: claim
      object:
        apiVersion: v1
        kind: Pod
        spec:
          containers: [{name: main, image: busybox}]
          volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
      expect: {spec: {nodeSelector: {"${driverName}/driver-ready": "true"}}}
images:
  driverlab.invalid/runtime:latest:
    base: python
    files: {/app/runtime: ../../runtime}
