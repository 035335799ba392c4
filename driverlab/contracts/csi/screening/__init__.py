"""Screening: sending a volume's calls straight to the driver, with no pod and no waiting for Kubernetes."""
