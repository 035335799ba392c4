apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: gcs.csi.ofek.dev}
webhooks:
  - name: inject-driver-ready-selector.gcs.csi.ofek.dev
    admissionReviewVersions: [v1, v1beta1]
    # The selector only spares a pod some warnings, so no pod is refused for the lack of it.
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 2
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, ready-webhook]}
    clientConfig:
      service: {name: csi-gcs-webhook-server, namespace: ready-webhook, path: /mutate-inject-driver-ready-selector}
