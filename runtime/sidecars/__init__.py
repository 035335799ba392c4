"""Stand-ins for Kubernetes' CSI sidecars. They take the stock ones' flags, and ignore those that they do not know."""
