"""Contracts: what `check`, `explore` and `replay` hold a component to. See docs/how-to/contracts.md."""

from driverlab.contracts.admission.contract import AdmissionContract
from driverlab.contracts.chart.contract import ChartContract
from driverlab.contracts.csi.contract import CsiContract
from driverlab.plans.contract import Contract, observation, operation
from driverlab.scenario.checks.record import Fact, Record, Violation, assume, rule
from driverlab.scenario.checks.rules import Rule, Severity

__all__ = [
    "AdmissionContract",
    "ChartContract",
    "Contract",
    "CsiContract",
    "Fact",
    "Record",
    "Rule",
    "Severity",
    "Violation",
    "assume",
    "observation",
    "operation",
    "rule",
]
