"""Kubernetes settings that shorten its waits and leave its behaviour as it is."""

import math
from typing import Any

from driverlab.toolchain.kubernetes import PACKAGED, number
from driverlab.waiting import scaled, slowdown

# Fewer garbage collections: cores are scarcer than memory, and a cluster here is short-lived.
GO_VARIABLES = {"GOGC": "400"}
# etcd has little to do here, and with more threads spends a quarter of its time on waking them.
ETCD_VARIABLES = {**GO_VARIABLES, "GOMAXPROCS": "1"}


def _wait(shortened: int, default: int) -> int:
    """A slow machine cannot keep up with the short waits, so patience takes them back towards Kubernetes' own."""
    return max(shortened, min(math.ceil(scaled(shortened)), default))


def _period(shortened: int, default: int) -> int:
    """An emulated node would spend much of its time on what is done so often, so there it is Kubernetes' own."""
    return default if slowdown() > 1 else _wait(shortened, default)


def kubelet(kubernetes: str = PACKAGED) -> dict[str, Any]:
    minor = number(kubernetes)
    settings: dict[str, Any] = {
        "syncFrequency": f"{_period(2, 60)}s",
        # Also the time that the kubelet gives the API server to take a heartbeat.
        "nodeStatusUpdateFrequency": f"{_period(1, 10)}s",
        # Kubernetes' default, which the line above would otherwise shorten too.
        "nodeStatusReportFrequency": "5m",
        "nodeLeaseDurationSeconds": _wait(8, 40),
        # How soon a volume that is over its limit is noticed.
        "volumeStatsAggPeriod": f"{_period(5, 60)}s",
        "maxPods": 240,
        "registryPullQPS": 0,
        "serializeImagePulls": False,
        "featureGates": {},
    }
    if minor >= 32:
        settings["crashLoopBackOff"] = {"maxContainerRestartPeriod": "1s"}
    # A gate is named only while it is off by default: in time it is removed, and then refused.
    if 32 <= minor < 35:
        settings["featureGates"]["KubeletCrashLoopBackOffMax"] = True
    if minor >= 35:
        settings["failCgroupV1"] = False
    return settings


def controller_manager() -> dict[str, str]:
    return {
        "kube-api-qps": "200",
        "kube-api-burst": "400",
        "node-monitor-period": f"{_wait(1, 5)}s",
        "node-monitor-grace-period": f"{_wait(12, 50)}s",
        "pvclaimbinder-sync-period": f"{_wait(2, 15)}s",
    }


def etcd() -> dict[str, int]:
    """In milliseconds. A lone member has nobody to wait for before it elects itself."""
    return {"heartbeat-interval": _wait(20, 100), "election-timeout": 5 * _wait(20, 100)}
