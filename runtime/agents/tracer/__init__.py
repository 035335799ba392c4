"""Follows the system calls by which containers change something, and injects a fault at one of them."""
