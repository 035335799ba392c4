"""What `check` holds a component to: for each kind of component, its subject, operations and rules."""

from driverlab.contracts.admission import rules as admission
from driverlab.contracts.chart import rules as chart
from driverlab.contracts.csi import rules as csi
from driverlab.scenario.checks.rules import STAYS_UP, Rule


def all_rules() -> list[Rule]:
    return [STAYS_UP, *csi.ALL, *admission.ALL, *chart.ALL]
