"""One scenario's timed record."""

from driverlab.scenario.history.entries import MANIFEST, Entry, Kind
from driverlab.scenario.history.timeline import FORMAT, History

__all__ = ["FORMAT", "MANIFEST", "Entry", "History", "Kind"]
