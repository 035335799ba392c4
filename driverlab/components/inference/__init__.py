"""Working out a component from a chart, a kustomization or manifests, with no cluster."""
