"""What is asked of the driver directly, and not through Kubernetes: who it is, and what it holds."""

from collections.abc import Collection

from driverlab.contracts.csi.capabilities import send
from driverlab.contracts.csi.target import CsiTarget
from driverlab.contracts.csi.volume import Volume
from driverlab.scenario import Call

MOST_PAGES = 50


def identity(target: CsiTarget) -> None:
    node, offers = target.agent("node"), target.offers
    answers = {
        "info": send(node, "GetPluginInfo")["reply"],
        "probe": send(node, "Probe")["code"],
        "node": offers.node_info,
        "capacity": send(target.agent("controller"), "GetCapacity") if "GET_CAPACITY" in offers.controller else None,
    }
    target.record("identity", answers, driver=target.driver.csi.driver)


def topology(volume: Volume) -> None:
    call = volume.last("CreateVolume")
    known = volume.target.offers.node_info.get("accessibleTopology", {}).get("segments", {})
    places = call["answers"][-1]["reply"]["volume"].get("accessibleTopology", [])
    volume.target.record("topology", places, node=known, call=call)


def statistics(volume: Volume) -> None:
    publish = volume.last("NodePublishVolume")
    answer = volume.target.resend(publish, {"volumePath": publish["request"]["targetPath"]}, "NodeGetVolumeStats")
    volume.target.record("statistics", answer, ids=volume.identifiers)


def listed(
    target: CsiTarget, method: str, like: Call, *, present: Collection[str] = (), absent: Collection[str] = ()
) -> None:
    """Page through ListVolumes or ListSnapshots, one entry at a time, with the secrets of a recorded call."""
    pages, token = [], ""
    for _ in range(MOST_PAGES):
        pages.append(target.resend(like, {"maxEntries": 1, "startingToken": token, "sourceVolumeId": None}, method))
        if not (token := pages[-1]["reply"].get("nextToken", "")):
            break
    else:
        target.not_checked(f"{method} beyond its first {MOST_PAGES} entries")
    target.record("pages", pages, method=method, present=present, absent=absent)
