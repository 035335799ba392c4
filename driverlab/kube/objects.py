"""Reading what all Kubernetes objects have in common."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

Object = dict[str, Any]
"""A Kubernetes object, as a plain dict."""
Labels = str | Mapping[str, str] | None


def name_of(obj: Object) -> str:
    return str(obj["metadata"]["name"])


def namespace_of(obj: Object) -> str | None:
    return obj["metadata"].get("namespace") or None


def describe(obj: Object) -> str:
    return f"{obj['kind']} {'/'.join(filter(None, [namespace_of(obj), obj['metadata'].get('name')]))}"


def selector(labels: Labels) -> str | None:
    """Return a label selector as the API takes it. Of a mapping, each label must have its value."""
    if labels is None or isinstance(labels, str):
        return labels
    return ",".join(f"{key}={value}" for key, value in labels.items()) or None


def condition(obj: Object, name: str) -> bool:
    return any(c["type"] == name and c["status"] == "True" for c in (obj.get("status") or {}).get("conditions") or [])


def pod_spec(obj: Object) -> Object | None:
    """Return the spec of a pod, or of the pods that a workload makes."""
    spec: Object = obj.get("spec") or {}
    if obj.get("kind") == "CronJob":
        spec = spec.get("jobTemplate", {}).get("spec", {})
    if obj.get("kind") != "Pod":
        template = spec.get("template")
        spec = (template.get("spec") or {}) if isinstance(template, dict) else {}
    return spec if "containers" in spec else None


def quantity(text: str) -> int:
    """Such as 16Mi, rounded up to a whole number."""
    from kubernetes.utils import parse_quantity

    exact: Decimal = parse_quantity(text)
    return math.ceil(exact)


def containers(spec: Object) -> list[Object]:
    return [*(spec.get("initContainers") or []), *(spec.get("containers") or [])]


def statuses(pod: Object | None) -> list[Object]:
    """Return those of a pod's containers, in the order in which they start."""
    status = (pod or {}).get("status") or {}
    return [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
