"""Pinned, checksummed programs in the user's cache."""
