"""Stops any process on the node at the moment it opens one file."""
