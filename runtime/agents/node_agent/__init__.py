"""Traces a node's containers, and runs commands on a node that driverlab has no other way into."""
