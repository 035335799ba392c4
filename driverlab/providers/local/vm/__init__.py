"""Nodes of the `local` provider that are virtual machines, each with a kernel of its own."""
