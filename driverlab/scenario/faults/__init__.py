"""Faults that need machinery of their own. Those of a pod or a node are methods of its handle."""

from driverlab.scenario.faults.base import Fault
from driverlab.scenario.scope import require

__all__ = ["Fault", "require"]
