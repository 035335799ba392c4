"""The `kind` provider: real kind, on Docker."""
