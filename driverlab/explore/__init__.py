"""Searching for bugs: choosing plans, shrinking those that fail, and telling what was found."""
