"""OCI images: assembled without Docker, cached by content, and served to nodes."""
