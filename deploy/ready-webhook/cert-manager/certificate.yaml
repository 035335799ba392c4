apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: self-signed, namespace: ready-webhook}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: csi-gcs-webhook, namespace: ready-webhook}
spec:
  secretName: csi-gcs-webhook
  commonName: csi-gcs-webhook-server.ready-webhook.svc
  dnsNames: [csi-gcs-webhook-server.ready-webhook.svc]
  issuerRef: {kind: Issuer, name: self-signed}
