"""Environments, and the providers that make them."""
