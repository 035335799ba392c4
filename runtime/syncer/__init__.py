"""Keeps a cluster in step with the workloads that a workspace places on it, and reports their status back."""
