"""What `check` holds a component to: for each kind of component, its subject, operations and rules."""

from driverlab.scenario.checks.rules import STAYS_UP, Rule


def all_rules() -> list[Rule]:
    return [STAYS_UP]
