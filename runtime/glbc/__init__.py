"""The global load balancer controller: a host, DNS and a certificate for each Ingress."""
