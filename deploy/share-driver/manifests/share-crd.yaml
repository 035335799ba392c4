apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shares.projectedresource.storage.openshift.io
spec:
  group: projectedresource.storage.openshift.io
  scope: Cluster
  names: {kind: Share, plural: shares, singular: share}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Kind, type: string, jsonPath: .spec.backingResource.kind}
        - {name: Namespace, type: string, jsonPath: .spec.backingResource.namespace}
        - {name: Source, type: string, jsonPath: .spec.backingResource.name}
      schema:
        openAPIV3Schema:
          description: Offers one Secret or ConfigMap to every service account that may get this Share.
          type: object
          properties:
            spec:
              type: object
              required: [backingResource]
              properties:
                description: {type: string}
                backingResource:
                  type: object
                  required: [kind, namespace, name]
                  properties:
                    apiVersion: {type: string}
                    kind: {type: string, description: Secret or ConfigMap.}
                    namespace: {type: string}
                    name: {type: string}
            status:
              type: object
              properties:
                conditions:
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
