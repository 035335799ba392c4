"""Redaction, as reports use it. Deploying needs it too, so it lies below both."""

from driverlab.credentials import looks_secret
from driverlab.redaction import SHAPES, Redactor, values_of
from driverlab.spellings import SHORTEST, SHORTEST_PART, spellings

__all__ = ["SHAPES", "SHORTEST", "SHORTEST_PART", "Redactor", "looks_secret", "spellings", "values_of"]
