"""Keeping the kubelet from ending a webhook that a scenario has frozen."""

from driverlab.components import health, removing
from driverlab.contracts.admission.target import AdmissionTarget
from driverlab.kube import Object
from driverlab.providers.recovery import Recovery, reference_to
from driverlab.scenario import Fault


def remove_probes(target: AdmissionTarget) -> None:
    """Replace its pods by ones with no liveness probe, until the scenario ends.

    A restart by the kubelet would look like a crash, and would hide a stale cache.
    """
    probed = [(workload, probes) for workload in target.owners() if (probes := _probes_of(workload))]
    if not probed:
        return
    removals = [(each, [{"op": "remove", "path": path} for path in probes]) for each, probes in probed]
    returns = [(each, [{"op": "add", "path": p, "value": probes[p]} for p in probes]) for each, probes in probed]

    def roll(changes: list[tuple[Object, list[Object]]]) -> None:
        for workload, change in changes:
            target.lab.cluster.patch(workload, change)
        target.component.wait_until_ready()
        pods = [pod for workload, _ in changes for pod in health.pods_of(target.lab.api, workload)]
        removing.wait_until_gone(target.lab.api, [pod for pod in pods if pod["metadata"].get("deletionTimestamp")])

    recovery = [Recovery(action="patch", target=reference_to(each), change=change) for each, change in returns]
    text = "the webhook has no liveness probe"
    Fault(target.lab, text, lambda: roll(removals), lambda: roll(returns), provokes=False, recovery=recovery)


def _probes_of(workload: Object) -> dict[str, Object]:
    """Return each by its path."""
    return {
        f"/spec/template/spec/containers/{index}/livenessProbe": container["livenessProbe"]
        for index, container in enumerate(workload["spec"]["template"]["spec"]["containers"])
        if "livenessProbe" in container
    }
