format: 1
name: workspace-cert-manager
description: The real cert-manager's APIs and controller, cut down to run through a kcp workspace
optional: true
settings: {namespace: cert-manager}
install:
  - manifests:
      - url: https://github.com/cert-manager/cert-manager/releases/download/v1.21.1/cert-manager.yaml
        sha256: 5f6a499b8c1857d57f560f536e0dcc830914b45c420899fe7ad0692c8624e408
patches:
  # kcp cannot call a webhook that runs in a workload cluster, and the CA injector is there for that webhook.
  - target: {labelSelector: "app.kubernetes.io/component in (webhook, cainjector)"}
    patch: &remove {$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}
  # These are for metrics, and for electing a leader in kube-system, which a workspace lacks.
  - target: {kind: Service|Role|RoleBinding}
    patch: *remove
  - target: {kind: Namespace}
    patch: [{op: replace, path: /metadata/name, value: "${namespace}"}]
  - target: {kind: ServiceAccount|Deployment}
    patch: [{op: replace, path: /metadata/namespace, value: "${namespace}"}]
  - target: {kind: ClusterRoleBinding}
    patch: [{op: replace, path: /subjects/0/namespace, value: "${namespace}"}]
  - target: {kind: Deployment}
    patch:
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --leader-elect=false}
      # What it takes to issue from a CA Issuer. The others watch kinds that a workspace lacks, such as pods.
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: "--controllers=issuers,certificaterequests-approver,certificaterequests-issuer-ca,\
          certificates-trigger,certificates-key-manager,certificates-request-manager,certificates-issuing,\
          certificates-readiness"
