resources: [rights.yaml, server.yaml, registration.yaml]
