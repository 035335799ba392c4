resources: [../base, certificate.yaml]
patches:
  - target: {kind: MutatingWebhookConfiguration}
    patch: |
      - {op: add, path: /metadata/annotations, value: {cert-manager.io/inject-ca-from: ready-webhook/csi-gcs-webhook}}
