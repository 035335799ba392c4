"""Redaction, as reports use it. Deploying needs it too, so it lies below both."""

from driverlab.redaction import SHAPES, SHORTEST, SHORTEST_PART, Redactor, looks_secret, spellings, values_of

__all__ = ["SHAPES", "SHORTEST", "SHORTEST_PART", "Redactor", "looks_secret", "spellings", "values_of"]
