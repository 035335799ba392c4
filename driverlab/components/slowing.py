"""Giving a pod's probes and sidecars as much more time as its nodes are slower, lest they give up on a sound driver."""

import copy
import math

from driverlab.components.sidecars import stock_sidecar, timeout_of
from driverlab.kube import Object, containers, pod_spec

# With Kubernetes' defaults. A readiness probe kills nothing, so it may go on asking as often.
_TIMES = {"timeoutSeconds": 1, "periodSeconds": 10, "initialDelaySeconds": 0}
_PROBES = {"livenessProbe": _TIMES, "startupProbe": _TIMES, "readinessProbe": {"timeoutSeconds": 1}}


def slowed(obj: Object, factor: float) -> Object:
    if factor == 1 or not pod_spec(obj):
        return obj
    obj = copy.deepcopy(obj)
    for container in containers(pod_spec(obj) or {}):
        for name, times in _PROBES.items():
            if probe := container.get(name):
                probe |= {key: math.ceil(int(probe.get(key) or default) * factor) for key, default in times.items()}
        if (sidecar := stock_sidecar(container)) and sidecar.timeout and (seconds := timeout_of(container, sidecar)):
            # Of two such flags the last counts.
            container["args"] = [*(container.get("args") or []), f"--timeout={seconds * factor:g}s"]
    return obj
