"""A CSI node plugin that projects a shared Secret or ConfigMap into the pods that may read it."""
