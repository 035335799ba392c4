"""What the runtime programs share."""
