"""Telling when this machine is too busy for a missed deadline to say anything about a driver."""

import os

# False alarms were seen from about 18. The tests stay under 6; a search of a failing driver can reach 15.
MOST_TASKS_FOR_A_CORE = 15


def overload() -> str | None:
    """Return what is wrong and what helps, or None."""
    load, cores = os.getloadavg()[0], os.cpu_count() or 1
    if load <= MOST_TASKS_FOR_A_CORE * cores:
        return None
    return f"this machine is overloaded, with a load of {load:.0f} on {cores} cores. Free some, or use fewer --workers"
