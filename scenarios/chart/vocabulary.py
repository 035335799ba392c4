"""Declaring a scenario of the chart contract, and what a scenario may need of the component."""

from collections.abc import Callable
from typing import Any

import pytest

from driverlab.contracts.chart.hosts import Host, is_among
from driverlab.contracts.chart.release import chart_of
from driverlab.contracts.chart.target import ChartTarget
from driverlab.plans.declaring import contract_scenario
from driverlab.scenario import CHECKED, component

INSTALLING = ("node-access",)
INSTALL = {"do": "install"}


def chart_scenario(name: str, title: str, *, needs: tuple[str, ...] = INSTALLING, **more: Any) -> Callable[..., Any]:
    components = [component(CHECKED, deploy=False)]
    return contract_scenario(f"chart/{name}", title, components=components, needs=needs, **more)


def require_chart(target: ChartTarget) -> Any:
    if not (chart := chart_of(target.component.component)):
        pytest.skip("not offered: the component is not a Helm chart")
    return chart


def require_uninstaller(target: ChartTarget) -> None:
    target.require_installer()
    if not target.release.has_delete_hooks:
        pytest.skip("not offered: the component has no Helm hook that runs at an uninstall")


def install_something_to_remove(target: ChartTarget) -> None:
    require_uninstaller(target)
    target.install_files()
    if not all(to_remove(target, host) for host in target.hosts):
        pytest.skip("not offered: all that the installer writes may stay")


def to_remove(target: ChartTarget, host: Host) -> list[str]:
    return [path for path in host.changes() if not is_among(path, target.declared.may_stay)]
