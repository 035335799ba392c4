"""The Job that keeps Helm waiting until the uninstaller has finished on every selected node."""

import time
from collections.abc import Sequence

from driverlab.kube import Client, KubeError, Object, condition, name_of

FAILED_TRIES = 3


def selects(spec: Object, node: Object) -> bool:
    labels = node["metadata"].get("labels", {})
    required = (
        (spec.get("affinity") or {}).get("nodeAffinity", {}).get("requiredDuringSchedulingIgnoredDuringExecution")
    )

    def fits(term: Object) -> bool:
        checks = [_holds(rule, labels) for rule in term.get("matchExpressions", [])]
        checks += [_holds(rule, {"metadata.name": name_of(node)}) for rule in term.get("matchFields", [])]
        return bool(checks) and all(checks)

    return spec.get("nodeSelector", {}).items() <= labels.items() and (
        not required or any(map(fits, required["nodeSelectorTerms"]))
    )


def _holds(rule: Object, facts: dict[str, str]) -> bool:
    value, values = facts.get(rule["key"]), rule.get("values", [])
    if rule["operator"] in ("Gt", "Lt"):
        if value is None or not value.lstrip("-").isdecimal():
            return False
        return int(value) > int(values[0]) if rule["operator"] == "Gt" else int(value) < int(values[0])
    outcomes = {"In": value in values, "NotIn": value not in values, "Exists": value is not None}
    return outcomes.get(rule["operator"], value is None)


def unfinished(daemon_set: Object, nodes: Sequence[Object], pods: Sequence[Object]) -> dict[str, tuple[str, str]]:
    """Each selected node that is not done, as `pending`, `unreachable` or `failing`, with the cause."""
    ours = [
        pod
        for pod in pods
        if daemon_set["metadata"]["uid"] in [o["uid"] for o in pod["metadata"].get("ownerReferences", [])]
    ]
    statuses = {pod["spec"].get("nodeName"): s for pod in ours for s in pod["status"].get("initContainerStatuses", [])}
    found = {}
    for node in filter(lambda node: selects(daemon_set["spec"]["template"]["spec"], node), nodes):
        status = statuses.get(name_of(node), {"state": {}, "lastState": {}, "restartCount": 0})
        if status["state"].get("terminated", {}).get("exitCode") == 0:
            continue
        if not condition(node, "Ready"):
            found[name_of(node)] = ("unreachable", "the node is not Ready, so it may still have the plugin")
        elif status["restartCount"] >= FAILED_TRIES - 1 and (
            ended := status["state"].get("terminated") or status["lastState"].get("terminated")
        ):
            found[name_of(node)] = ("failing", f"the uninstaller keeps failing: {ended.get('message', '').strip()}")
        else:
            found[name_of(node)] = ("pending", "the uninstaller has not finished")
    return found


def wait(api: Client, namespace: str, name: str, *, seconds: float, unreachable_seconds: float) -> bool:
    started = time.monotonic()
    hopeful: dict[str, float] = {}
    left = {"every node": ("pending", "the API server did not answer")}
    while time.monotonic() - started < seconds:
        try:
            if daemon_set := api.get("apps/v1/DaemonSet", name, namespace):
                left = unfinished(daemon_set, api.select("v1/Node"), api.select("v1/Pod", namespace))
        except KubeError as error:
            print(error)
        for node, (state, _) in left.items():
            if state != "unreachable" or node not in hopeful:
                hopeful[node] = time.monotonic()
        # The other nodes get to finish first: Helm takes the DaemonSet away once this Job has failed.
        if all(
            state == "failing" or time.monotonic() - hopeful[node] > unreachable_seconds
            for node, (state, _) in left.items()
        ):
            break
        time.sleep(0.25)
    for node, (_, cause) in left.items():
        print(f"{node}: {cause}")
    print(
        "To finish: fix the cause, install the chart with --set cleanup=true, and uninstall it."
        if left
        else "every node is clean"
    )
    return not left
