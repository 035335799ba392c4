"""The bundled contracts, extended by the modules that a component names under `contracts`."""

import functools
import importlib.util
import sys
from pathlib import Path

import pytest

from driverlab.components.catalogue import Component
from driverlab.contracts.admission import rules as admission
from driverlab.contracts.admission.contract import AdmissionContract
from driverlab.contracts.chart import rules as chart
from driverlab.contracts.chart.contract import ChartContract
from driverlab.contracts.csi import rules as csi
from driverlab.contracts.csi.contract import CsiContract
from driverlab.contracts.idle import IDLES
from driverlab.errors import UsageError
from driverlab.plans.contract import Contract
from driverlab.plans.target import Checked
from driverlab.scenario.checks.rules import STAYS_UP, Rule

BUNDLED: dict[str, type[Contract]] = {each.name: each for each in (CsiContract, AdmissionContract, ChartContract)}
RULES = {"csi": csi.ALL, "admission": admission.ALL, "chart": chart.ALL}
NAMES = {"contract": "csi", "admission": "admission", "chart": "chart"}
"""Each contract's name, by its directory of scenarios."""
CHECKED = pytest.StashKey[Checked]()
"""What `check` was given. Other runs have none."""


def all_rules() -> list[Rule]:
    return [STAYS_UP, IDLES, *(rule for listed in RULES.values() for rule in listed)]


def rules_of(name: str, component: Component | None) -> list[Rule]:
    """Return a contract's rules, with those that the component adds to it."""
    own = [check.rule for each in own_contracts(name, component) for check in each.checks()]
    return list(dict.fromkeys([*RULES[name], *own]))


def contract_of(name: str, component: Component | None) -> type[Contract]:
    if not (own := own_contracts(name, component)):
        return BUNDLED[name]
    return type(own[0].__name__, (*own, BUNDLED[name]), {})


def own_contracts(name: str, component: Component | None) -> list[type[Contract]]:
    """A class that extends no bundled contract extends that of the component's kind."""
    if not component:
        return []
    usual = "csi" if component.file.csi else "admission" if component.file.webhook else "chart"
    found = [each for path in component.file.contracts for each in _classes_in(path, path.stat().st_mtime_ns)]
    leaves = [each for each in found if not any(each in other.__mro__[1:] for other in found)]
    return [each for each in leaves if (each.name or usual) == name]


@functools.cache
def _classes_in(path: Path, _changed: int) -> list[type[Contract]]:
    name = f"driverlab_contract_{_classes_in.cache_info().currsize}"
    if not (spec := importlib.util.spec_from_file_location(name, path)) or not spec.loader:
        raise UsageError(f"contracts: {path} is not a Python file.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # Not by its loader, which would leave a __pycache__ beside the user's file.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        raise UsageError(f"Cannot load {path}: {type(error).__name__}: {error}") from None
    classes = [each for each in vars(module).values() if isinstance(each, type) and each.__module__ == name]
    if not (contracts := [each for each in classes if issubclass(each, Contract)]):
        raise UsageError(f"{path} defines no subclass of Contract.", "See docs/how-to/contracts.md.")
    for contract in contracts:
        _require_sound(contract, path)
    return contracts


def _require_sound(contract: type[Contract], path: Path) -> None:
    """A rule that waits for a misspelt observation would never be evaluated, and a name in use would hide ours."""
    bundled = [BUNDLED[contract.name]] if contract.name else list(BUNDLED.values())
    kinds = {"operation", *contract.observations(), *(check.kind for each in bundled for check in each.checks())}
    for check in contract.checks():
        if check.kind not in kinds:
            raise UsageError(f"{path}: {check.rule.id} is on {check.kind!r}, which nothing observes.")
    for name in (*contract.operations(), *contract.observations()):
        attribute = name.replace("-", "_")
        if attribute in vars(contract) and any(hasattr(each, attribute) for each in bundled):
            raise UsageError(f"{path}: the name {attribute} is taken by the bundled contract.", "Rename the method.")
