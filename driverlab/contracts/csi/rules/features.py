"""Judging a driver's optional features, and its answers to requests that were sent straight to it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from driverlab.contracts.csi import rules
from driverlab.contracts.csi.calls import TRANSIENT, said
from driverlab.contracts.csi.rules.answers import made_twice, repeat_refused
from driverlab.scenario.checks.record import Check, Fact, Record, Violation, assume, rule
from driverlab.scenario.checks.rules import Rule

NAME = re.compile(r"[a-zA-Z0-9]([a-zA-Z0-9.-]{0,61}[a-zA-Z0-9])?")
LONGEST_NODE_ID = 256
UNPROTECTED = "the pod is protected only by the kubelet's own read-only mount; on the node the volume can be written"
REQUESTS = {
    "missing": (rules.MISSING_ARGUMENT, "A request that lacks a required field is not answered INVALID_ARGUMENT."),
    "unknown": (rules.UNKNOWN_ID, "An id that names nothing gets another code than the specification prescribes."),
    "name": (rules.NAME_CONFLICT, "A name that is taken, or as long as allowed, is not treated as prescribed."),
    "republish": (
        rules.OTHER_ARGUMENTS,
        "NodePublishVolume answers OK for a target that is published with another `readonly`.",
    ),
}


def _listing(cause: str, flaws: list[str]) -> Violation | None:
    return Violation(cause, "\n".join(dict.fromkeys(flaws)), fatal=False) if flaws else None


@rule(rules.IDENTITY, on="identity")
def identity(fact: Fact, _: Record) -> Violation | None:
    info, node, room, flaws = fact.value["info"], fact.value["node"], fact.value["capacity"], []
    name = info.get("name", "")
    if not NAME.fullmatch(name) or name != fact["driver"]:
        flaws.append(f"GetPluginInfo gives the name {name!r}, where {fact['driver']} in domain notation is wanted")
    if not info.get("vendorVersion"):
        flaws.append("GetPluginInfo gives no vendor_version")
    if fact.value["probe"] not in ("OK", "FAILED_PRECONDITION"):
        flaws.append(f"Probe is answered {fact.value['probe']}")
    if not 0 < len(node.get("nodeId", "").encode()) <= LONGEST_NODE_ID:
        flaws.append(f"NodeGetInfo gives a node_id that is empty, or longer than {LONGEST_NODE_ID} bytes")
    if int(node.get("maxVolumesPerNode", 0)) < 0:
        flaws.append("NodeGetInfo gives a negative max_volumes_per_node")
    if room and (room["code"] == "UNIMPLEMENTED" or int(room["reply"].get("availableCapacity", 0)) < 0):
        flaws.append(f"GetCapacity is advertised, and gives {room['code']} {room['reply']}")
    return _listing("The driver describes itself wrongly.", flaws)


@rule(rules.TOPOLOGY, on="topology")
def topology(places: Fact, _: Record) -> Iterator[Violation]:
    if strange := sorted({key for place in places.value for key in place.get("segments", {})} - set(places["node"])):
        cause = "CreateVolume gives a topology key that NodeGetInfo does not."
        symptom = "only nodes that happen to have that label can use the volume"
        yield Violation(cause, ", ".join(strange), symptom, fatal=False)


@rule(rules.STATISTICS, on="statistics")
def statistics(fact: Fact, _: Record) -> Violation | None:
    answer = fact.value
    assume(answer["code"] not in TRANSIENT)
    flaws, reply = [] if answer["code"] == "OK" else [said(answer)], answer["reply"]
    if answer["code"] == "OK" and not (reply.get("usage") or reply.get("volumeCondition")):
        flaws.append("there is no usage, which the kubelet takes for an error")
    for usage in reply.get("usage", []):
        # A filesystem that keeps no count of its inodes has a total of 0, which protobuf does not tell from none.
        lacks_total = usage.get("unit") == "BYTES" and not int(usage.get("total", 0))
        if not usage.get("unit") or lacks_total or min(_figures(usage)) < 0:
            flaws.append(f"an entry has no unit, no total, or a negative figure: {usage}")
    return _listing("NodeGetVolumeStats fails, or gives figures that cannot be, for a published volume.", flaws)


@rule(rules.STATISTICS_ADD_UP, on="statistics")
def statistics_add_up(fact: Fact, _: Record) -> Iterator[Violation]:
    assume(fact.value["reply"].get("usage"))
    for usage in fact.value["reply"]["usage"]:
        total, used, available = _figures(usage)
        # The three may be read one after another, from a filesystem that others write to.
        if total and used + available > total * 1.01:
            seen = f"{usage.get('unit')}: {used} used and {available} available, of {total}"
            yield Violation("NodeGetVolumeStats gives more as used and available than there is.", seen)


def _figures(usage: dict[str, str]) -> list[int]:
    return [int(usage.get(key, 0)) for key in ("total", "used", "available")]


@rule(rules.LISTS, on="pages")
def lists(pages: Fact, _: Record) -> Violation | None:
    found, flaws = set(), []
    for answer in pages.value:
        entries = [entry.get("volume") or entry.get("snapshot", {}) for entry in answer["reply"].get("entries", [])]
        found |= {entry.get("volumeId") or entry.get("snapshotId") for entry in entries}
        if answer["code"] != "OK":
            flaws.append(said(answer))
        if len(entries) > 1:
            flaws.append(f"a page has {len(entries)} entries, although max_entries is 1")
    if not pages.value[-1]["reply"].get("nextToken"):
        flaws += [f"{each} is on no page" for each in pages["present"] if each not in found]
    flaws += [f"{each} is listed, and should not be" for each in pages["absent"] if each in found]
    return _listing(f"The pages of {pages['method']} do not add up to what exists.", flaws)


def _answered_as_prescribed(sort: str, checked: Rule, cause: str) -> Check:
    @rule(checked, on="requests")
    def check(requests: Fact, _: Record) -> Violation | None:
        answered = [each for each in requests.value if each["code"] in each["allowed"] or each["code"] not in TRANSIENT]
        own = [each for each in answered if each["sort"] == sort]
        assume(own)
        # With no codes given, any error will do.
        wrong = [
            each for each in own if each["code"] not in each["allowed"] and (each["allowed"] or each["code"] == "OK")
        ]
        return _listing(cause, [f"{each['request']}: {each['code']} {each['message'][:100]}".strip() for each in wrong])

    return check


PRESCRIBED = [_answered_as_prescribed(sort, *broken) for sort, broken in REQUESTS.items()]


@rule(rules.IDEMPOTENT, on="repeated copy")
def copied_once(fact: Fact, _: Record) -> Violation | None:
    answer = fact.value
    assume(answer["code"] not in TRANSIENT)
    if answer["code"] != "OK":
        return replace(repeat_refused("CreateVolume", answer), fatal=False)
    twice = made_twice("CreateVolume", fact["first"], answer)
    return twice and replace(twice, fatal=False)


@rule(rules.READ_ONLY, on="read-only")
def read_only(writable: Fact, _: Record) -> Iterator[Violation]:
    if writable.value and not writable["in_container"]:
        yield Violation("NodePublishVolume ignores `readonly`.", symptom=UNPROTECTED, fatal=False)


@rule(rules.READ_ONLY_ON_NODE, on="read-only")
def read_only_on_node(writable: Fact, _: Record) -> Iterator[Violation]:
    """A remount does not propagate out of a container, and a read-only mount does not protect a device."""
    assume(writable["in_container"] or not writable.value)
    if writable.value:
        cause = "The target is mounted read-only in the driver's container, but can be written on the node."
        yield Violation(cause, symptom=UNPROTECTED)


@rule(rules.FS_GROUP, on="write through fsGroup")
def fs_group(written: Fact, _: Record) -> Iterator[Violation]:
    if not written.value:
        yield Violation("A pod cannot write to the volume through its fsGroup.", fatal=False)


@rule(rules.MOUNT_OPTIONS, on="mount options")
def mount_options(options: Fact, _: Record) -> Iterator[Violation]:
    if not any(options["asked"] in each for each in options.value):
        yield Violation(f"The mount option {options['asked']} is accepted, and has no effect.")


@rule(rules.ACCESS_MODES, on="write in an access mode")
def writable_in_mode(written: Fact, _: Record) -> Iterator[Violation]:
    assume(written["mode"] != "ReadOnlyMany" and written["sample_modes"] != [written["mode"]])
    if not written.value:
        yield Violation(f"A volume with {written['mode']} is published, but cannot be written.", fatal=False)


@rule(rules.FILESYSTEM, on="filesystems")
def filesystem(types: Fact, _: Record) -> Iterator[Violation]:
    if types.value[-1:] != [types["asked"]]:
        cause = "The volume has another filesystem than the one that was asked for."
        yield Violation(cause, f"{types.value}, and not {types['asked']}", fatal=False)


@rule(rules.EXPANDS, on="size")
def has_new_size(size: Fact, _: Record) -> Iterator[Violation]:
    # A filesystem keeps some of the new room for itself.
    least = size["wanted"] if size["block"] else size["measured"] + size["claimed"] // 2
    if (size.value or 0) < least:
        cause = "The expansion was answered OK, but the pod does not have the new size."
        yield Violation(cause, f"{size.value} bytes, where at least {least} are due")


@rule(rules.EXPANDS, on="expansion at the staging path")
def expands_at_staging_path(fact: Fact, _: Record) -> Iterator[Violation]:
    assume(fact.value["code"] not in TRANSIENT)
    if fact.value["code"] != "OK":
        cause = "NodeExpandVolume fails when its volume_path is the staging path."
        yield Violation(cause, said(fact.value), fatal=False)
