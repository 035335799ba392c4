"""Where a new volume must be, and where it had best be."""

import argparse
from itertools import product

from driverlab.kube import Client, Object, name_of

Segments = dict[str, str]


def of_nodes(api: Client, driver: str) -> dict[str, Segments]:
    labels = {name_of(node): node["metadata"].get("labels", {}) for node in api.select("v1/Node")}
    return {
        name_of(node): {key: labels[name_of(node)][key] for key in each["topologyKeys"]}
        for node in api.select("storage.k8s.io/v1/CSINode")
        for each in node["spec"].get("drivers") or []
        if each["name"] == driver and each.get("topologyKeys") and name_of(node) in labels
    }


def requirement(
    nodes: dict[str, Segments], selected: str | None, storage_class: Object, flags: argparse.Namespace
) -> Object | None:
    allowed = [
        dict(zip([each["key"] for each in term["matchLabelExpressions"]], values, strict=True))
        for term in storage_class.get("allowedTopologies") or []
        for values in product(*(each["values"] for each in term["matchLabelExpressions"]))
    ]
    if selected and selected not in nodes:
        raise LookupError(f"no topology key found on CSINode {selected}")
    if not (selected or allowed or flags.immediate_topology):
        return None
    everywhere = [dict(each) for each in sorted({tuple(sorted(segments.items())) for segments in nodes.values()})]
    if not (requisite := [nodes[selected]] if selected and flags.strict_topology else allowed or everywhere):
        raise LookupError("no available topology found")
    preferred = sorted(requisite, key=lambda each: not (selected and each.items() <= nodes[selected].items()))
    return {
        "requisite": [{"segments": each} for each in requisite],
        "preferred": [{"segments": each} for each in preferred],
    }
