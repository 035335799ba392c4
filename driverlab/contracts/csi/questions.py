"""What is asked of the driver directly, and not through Kubernetes: who it is, and what it holds."""

import re
from collections.abc import Iterator

from driverlab.contracts.csi import rules
from driverlab.contracts.csi.capabilities import send
from driverlab.contracts.csi.life import Life
from driverlab.contracts.csi.model import Breach
from driverlab.contracts.csi.subject import Subject
from driverlab.kube import Object
from driverlab.scenario.csi.calls import Answer

NAME = re.compile(r"[a-zA-Z0-9]([a-zA-Z0-9.-]{0,61}[a-zA-Z0-9])?")
LONGEST_NODE_ID, MOST_PAGES = 256, 50


def identity_faults(info: Answer, probe: Answer, node: Object, driver: str) -> Iterator[str]:
    name = info["reply"].get("name", "")
    if not NAME.fullmatch(name) or name != driver:
        yield f"GetPluginInfo gives the name {name!r}, where {driver} in domain notation is wanted"
    if not info["reply"].get("vendorVersion"):
        yield "GetPluginInfo gives no vendor_version"
    if probe["code"] not in ("OK", "FAILED_PRECONDITION"):
        yield f"Probe is answered {probe['code']}"
    if not 0 < len(node.get("nodeId", "").encode()) <= LONGEST_NODE_ID:
        yield f"NodeGetInfo gives a node_id that is empty, or longer than {LONGEST_NODE_ID} bytes"
    if int(node.get("maxVolumesPerNode", 0)) < 0:
        yield "NodeGetInfo gives a negative max_volumes_per_node"


def identity(subject: Subject) -> None:
    node, offers = subject.agent("node"), subject.offers
    info, probe = send(node, "GetPluginInfo"), send(node, "Probe")
    faults = list(identity_faults(info, probe, offers.node_info, subject.driver.csi.driver))
    if "GET_CAPACITY" in offers.controller:
        room = send(subject.agent("controller"), "GetCapacity")
        if room["code"] == "UNIMPLEMENTED" or int(room["reply"].get("availableCapacity", 0)) < 0:
            faults.append(f"GetCapacity is advertised, and gives {room['code']} {room['reply']}")
    if faults:
        subject.report(
            Breach(rules.IDENTITY, "The driver describes itself wrongly.", seen="\n".join(faults), fatal=False)
        )


def topology(life: Life) -> None:
    subject, call = life.subject, life.last("CreateVolume")
    known = subject.offers.node_info.get("accessibleTopology", {}).get("segments", {})
    places = call["answers"][-1]["reply"]["volume"].get("accessibleTopology", [])
    if strange := sorted({key for place in places for key in place.get("segments", {})} - known.keys()):
        cause = "CreateVolume gives a topology key that NodeGetInfo does not."
        symptom = "only nodes that happen to have that label can use the volume"
        subject.report(Breach(rules.TOPOLOGY, cause, call, ", ".join(strange), symptom, fatal=False))


def statistics_faults(answer: Answer) -> Iterator[str]:
    if answer["code"] != "OK":
        yield f"{answer['code']}: {answer['message']}"
    for usage in answer["reply"].get("usage", []):
        total, used, available = (int(usage.get(key, 0)) for key in ("total", "used", "available"))
        # The three may be read one after another, from a filesystem that others write to.
        if min(total, used, available) < 0 or (total and used + available > total * 1.01):
            yield f"{usage.get('unit')}: {used} used and {available} available, of {total}"


def statistics(life: Life) -> None:
    subject, publish = life.subject, life.last("NodePublishVolume")
    answer = subject.resend(publish, {"volumePath": publish["request"]["targetPath"]}, "NodeGetVolumeStats")
    if faults := list(statistics_faults(answer)):
        cause = "NodeGetVolumeStats fails, or gives figures that cannot be, for a published volume."
        subject.report(Breach(rules.STATISTICS, cause, seen="\n".join(faults), fatal=False), life.calls())


def listed(subject: Subject, method: str, *, present: set[str], absent: set[str], **filters: str) -> None:
    """Page through ListVolumes or ListSnapshots, one entry at a time."""
    found, token, faults = set(), "", []
    for _ in range(MOST_PAGES):
        answer = send(subject.agent("controller"), method, maxEntries=1, startingToken=token, **filters)
        entries = [entry.get("volume") or entry.get("snapshot", {}) for entry in answer["reply"].get("entries", [])]
        found |= {entry.get("volumeId") or entry.get("snapshotId") for entry in entries}
        if answer["code"] != "OK":
            faults.append(f"{answer['code']}: {answer['message']}")
        if len(entries) > 1:
            faults.append(f"a page has {len(entries)} entries, although max_entries is 1")
        if not (token := answer["reply"].get("nextToken", "")):
            faults += [f"{each} is on no page" for each in sorted(present - found)]
            break
    else:
        subject.lab.note(f"Not checked: {method} beyond its first {MOST_PAGES} entries.")
    faults += [f"{each} is listed, and should not be" for each in sorted(absent & found)]
    if faults:
        cause = f"The pages of {method} do not add up to what exists."
        subject.report(Breach(rules.LISTS, cause, seen="\n".join(dict.fromkeys(faults)), fatal=False))
