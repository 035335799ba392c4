# `driverlab deploy ready-webhook` makes the certificate itself. To apply this overlay by hand, first run:
#   driverlab tls-cert --namespace ready-webhook --service csi-gcs-webhook-server --output THIS-FOLDER/tls
resources: [../base]
secretGenerator:
  - name: csi-gcs-webhook
    namespace: ready-webhook
    type: kubernetes.io/tls
    files: [tls/tls.crt, tls/tls.key]
    # The server reloads its certificate, so a new one need not replace its pods.
    options: {disableNameSuffixHash: true}
replacements:
  - source: {kind: Secret, fieldPath: 'data.[tls.crt]'}
    targets:
      - select: {kind: MutatingWebhookConfiguration}
        fieldPaths: [webhooks.0.clientConfig.caBundle]
        options: {create: true}
