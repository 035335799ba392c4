apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dnsrecords.kuadrant.dev}
spec:
  group: kuadrant.dev
  scope: Namespaced
  names: {kind: DNSRecord, listKind: DNSRecordList, plural: dnsrecords, singular: dnsrecord}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [endpoints]
              properties:
                endpoints:
                  type: array
                  items:
                    type: object
                    required: [dnsName, targets]
                    properties:
                      dnsName: {type: string}
                      targets: {type: array, items: {type: string}}
                      recordType: {type: string, enum: [A, CNAME]}
                      recordTTL: {type: integer}
                      setIdentifier: {type: string}
                      labels: {type: object, additionalProperties: {type: string}}
                      providerSpecific:
                        type: array
                        items: {type: object, properties: {name: {type: string}, value: {type: string}}}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
