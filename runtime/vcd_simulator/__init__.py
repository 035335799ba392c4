"""A simulator of the part of VMware Cloud Director that the named-disk driver uses."""
