"""The `local` provider: real Kubernetes programs in Linux namespaces."""
