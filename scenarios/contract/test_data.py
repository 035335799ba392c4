from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from driverlab.contracts.csi import lifecycles, points, rules, sizes
from driverlab.contracts.csi.calls import EXPANDING, path_of
from driverlab.contracts.csi.volume import Volume
from driverlab.plans.plan import Injection
from driverlab.scenario.faults.tracing import Trace, Trap

from .vocabulary import csi_scenario, is_served, try_all

# For each kind of step, the faults that it can really have.
FAULTS = {"unmount": ["fail"], "mount": ["fail"], "run": ["fail", "fail-program", "kill-program"]}
MOST_ROUNDS = 8


def faults_at(steps):
    found = [
        Injection(fault=fault, call=call, step=step)
        for call, inside in steps.items()
        for step in inside
        for fault in FAULTS.get(step.verb, [])
    ]
    detaching = [call for call in ("NodeUnstageVolume", "ControllerUnpublishVolume") if call in steps]
    found += [Injection(fault="kill", call=call) for call in detaching]
    return [*found, *(Injection(fault="kill", call=call, when="after") for call in EXPANDING if call in steps)]


@csi_scenario(
    "faults-on-data",
    "Steps fail while a volume with data is released, and staged again",
    promise="No unmount or program that fails costs a volume its data.",
    rules=[rules.KEEPS_DATA],
)
def test_faults_on_data(contract, lab, target):
    if not target.sample.claim:
        pytest.skip("not offered: only a claim outlives its pod")
    faults = faults_at(lifecycles.trace_plan(contract, points.WITH_DATA))

    with lab.step("Release it and start it again under faults"):
        try_all(contract, faults, partial(points.plan_on, points.WITH_DATA), MOST_ROUNDS)


@csi_scenario(
    "faults-in-expansion",
    "Steps fail while a volume with data is expanded",
    promise="An expansion that fails half-way is finished by its retry, and costs no data.",
    rules=[rules.KEEPS_DATA],
)
def test_faults_in_expansion(contract, lab, target):
    sizes.require_expansion(target)
    faults = faults_at(lifecycles.trace_plan(contract, points.EXPANSION))

    with lab.step("Expand it under faults"):
        try_all(contract, faults, partial(points.plan_on, points.EXPANSION), MOST_ROUNDS)


def require_second_pods(volumes, first):
    """The specification lets a driver publish a volume only once. One that no crash has met shows whether it does."""
    control = volumes.running()
    other = Volume(volumes.target, sharing=control)
    if is_offered := is_served(other):
        other.begin_stopping()
    other.has_stopped(alone=False)
    volumes.ignore_leftovers()
    volumes.end(control, *([] if is_offered else [first]))
    if not is_offered:
        pytest.skip("not offered: the driver refuses a second pod on a volume")


@csi_scenario(
    "second-pod",
    "A second pod comes after the driver's crash, and after the staging mount has gone",
    promise="A second pod gets the volume's data, or is refused.",
    rules=[rules.NO_EMPTY_SUCCESS],
)
def test_second_pod(lab, target, volumes):
    if not target.sample.claim or "ReadWriteOncePod" in target.sample.claim.get("accessModes", []):
        pytest.skip("not offered: only a claim that several pods may have has a second one")
    first, content = volumes.in_use()

    if not target.driver.csi.recreate_pods:
        with lab.step("After a crash"):
            target.did("the driver was killed, and a second pod came")
            target.component.crash(first.node)
            second = Volume(target, sharing=first)
            if not is_served(second):
                second.has_stopped(alone=False)
                require_second_pods(volumes, first)
                second.start().is_running()
            second.observe_content("restart", content)
            second.stop(alone=False)

    staged = first.calls(["NodeStageVolume"])
    node, staging = lab.node(first.node), path_of(staged[-1]) if staged else ""
    if staging not in [mount["path"] for mount in node.mounts().now()]:
        target.not_offered("a staging mount, which could go")
    else:
        with lab.step("After the staging mount has gone"):
            target.did("the staging path was unmounted, and a second pod came")
            node.run("umount", staging)
            second = Volume(target, sharing=first)
            if is_served(second, filled=False):
                second.observe_content("lost staging", content)
                second.stop(alone=False)
            else:
                target.record("content", None, across="lost staging", before=content, refused=True)
                second.has_stopped(alone=False)
    volumes.end(first)


@csi_scenario(
    "hung-statistics",
    "A volume's filesystem does not answer NodeGetVolumeStats",
    promise="A call that hangs on one volume blocks neither another volume nor this one's release.",
)
def test_hung_statistics(lab, target, volumes):
    if "GET_VOLUME_STATS" not in target.offers.node:
        pytest.skip("not offered: volume statistics")
    volume = volumes.running()
    publish, pod = volume.last("NodePublishVolume"), target.driver.plugin_pod(volume.node)
    trap = Trap(action="stall-before", verb="stat", subject=f"*{volume.pod_uids[0]}*")
    request = {"call_id": publish["id"], "method": "NodeGetVolumeStats", "changes": {"volumePath": path_of(publish)}}

    with ThreadPoolExecutor(1) as pool, Trace(pod, target.driver.plugin().container, "a statfs hangs", trap) as trace:
        asked = pool.submit(target.driver.proxies.agent_of(publish).call, "resend", **request)
        target.wait_until(lambda: asked.done() or trace.sprung, target.deadline)
        if not trace.sprung:
            pytest.skip("not offered: NodeGetVolumeStats does not ask the volume's filesystem")
        target.did("the statfs in NodeGetVolumeStats hung")
        with lab.step("Another volume starts, and this one's pod ends"):
            other = Volume(target, sharing=volume if target.sample.persistent_volume else None).start().is_running()
            volume.stop(alone=False)
    volumes.end(volume, other)
