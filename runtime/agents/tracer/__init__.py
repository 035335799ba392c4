"""Follows the system calls by which a container changes something, and strikes at one of them."""
