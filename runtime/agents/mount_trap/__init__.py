"""Kills a container at the instant one of its processes has made a mount."""
