"""Small, generic stand-ins for external-provisioner and external-attacher. They pass no secrets or topology."""
