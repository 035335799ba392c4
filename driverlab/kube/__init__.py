"""The Kubernetes API, with objects as plain dicts. The only package that imports `kubernetes`."""

from driverlab.kube.client import Client, Resource
from driverlab.kube.failures import ApiError, KubeError, Unreachable, unless_absent
from driverlab.kube.forwarding import ForwardedConnection
from driverlab.kube.objects import (
    Labels,
    Object,
    condition,
    containers,
    describe,
    name_of,
    namespace_of,
    pod_spec,
    quantity,
    selector,
    statuses,
)
from driverlab.kube.running import Output, execute
from driverlab.kube.watching import Change, Watch

__all__ = [
    "ApiError",
    "Change",
    "Client",
    "ForwardedConnection",
    "KubeError",
    "Labels",
    "Object",
    "Output",
    "Resource",
    "Unreachable",
    "Watch",
    "condition",
    "containers",
    "describe",
    "execute",
    "name_of",
    "namespace_of",
    "pod_spec",
    "quantity",
    "selector",
    "statuses",
    "unless_absent",
]
