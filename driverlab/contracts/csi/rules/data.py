"""Judging what a volume holds, and what is left after its end."""

from collections.abc import Iterator
from itertools import pairwise

from driverlab.contracts.csi import rules
from driverlab.reports.format import diff, show
from driverlab.scenario.checks.record import Check, Fact, Record, Violation, assume, rule
from driverlab.scenario.checks.rules import Rule

MARK = "driverlab-mark"
KIB_PER_VOLUME = 4096
ACROSS = {
    "retry": (rules.RETRY_COMPLETES, "A retried call answered OK, but left the volume's content incomplete."),
    "sync": (rules.KEEPS_DATA, "A volume has lost what was synced to it."),
    "reboot": (rules.KEEPS_DATA, "After a reboot the volume is published without its content."),
    "upgrade": (rules.KEEPS_DATA, "A volume of the old version has lost its data under the new one."),
    "restart": (rules.SURVIVES, "A volume that is in use has lost its content, or can no longer be read."),
    "neighbour": (rules.ISOLATED, "Unpublishing one volume changed another."),
    "write to a clone": (rules.ISOLATED, "What is written to a clone shows in its source."),
    "expansion": (rules.EXPANDS, "The volume has lost data in its expansion."),
    "restore": (rules.RESTORES, "A restored volume differs from its source at the snapshot."),
    "snapshot's deletion": (rules.RESTORES, "A restored volume changes when its snapshot is deleted."),
    "clone": (rules.CLONES, "A clone differs from its source."),
    "sub-path": (rules.SUB_PATH, "A subPath does not show that part of the volume."),
    "second pod": (rules.ACCESS_MODES, "Two pods have a ReadWriteMany volume, and do not see the same data."),
}
"""A `content` fact has a volume's files, those from before, and what lies between the two."""
LEFTOVERS = {
    "mounts": (rules.LEAKS_MOUNT, "A mount that was made for the volume is still there after its end."),
    "loop devices": (rules.LEAKS_LOOP, "A loop device of the volume is still there after its end."),
    "directories": (rules.LEAKS_FOLDER, "A directory that is named for the volume is still there after its end."),
}


def _same_across(event: str, checked: Rule, cause: str) -> Check:
    @rule(checked, on="content")
    def check(content: Fact, _: Record) -> Iterator[Violation]:
        assume(content["across"] == event and not _is_anothers(content))
        # Nothing can be lost from a volume that held nothing.
        assume(content["before"] or content.value != content["before"])
        if content.value != content["before"]:
            yield Violation(cause, show(content.value), diff=diff(content["before"], content.value))

    return check


def _none_left(what: str, checked: Rule, cause: str) -> Check:
    @rule(checked, on=f"{what} left")
    def check(left: Fact, _: Record) -> Violation | None:
        return Violation(cause, "\n".join(left.value)) if left.value else None

    return check


COMPARED = [_same_across(event, *broken) for event, broken in ACROSS.items()]
GONE = [_none_left(what, *broken) for what, broken in LEFTOVERS.items()]


@rule(rules.ISOLATED, on="content")
def isolated(content: Fact, _: Record) -> Iterator[Violation]:
    assume(content.context.get("foreign"))
    if _is_anothers(content):
        yield Violation("What is written to one volume shows in another.", show(content.value))


@rule(rules.USABLE, on="write")
def stays_writable(write: Fact, record: Record) -> Iterator[Violation]:
    assume(any(earlier.value for earlier in record.of("write")))
    if not write.value:
        yield Violation("A volume cannot be written, although one of its kind could before.")


def _has_its_files(checked: Rule, occasion: str, cause: str) -> Check:
    @rule(checked, on="file names")
    def check(names: Fact, _: Record) -> Iterator[Violation]:
        assume(names["occasion"] == occasion)
        if names.context.get("refused"):
            return
        if missing := sorted(set(names["expected"]) - set(names.value or ())):
            yield Violation(cause, f"it lacks {', '.join(missing)}")

    return check


FILLED = [
    _has_its_files(rules.USABLE, "clean", "NodePublishVolume answered OK, but the volume lacks its files."),
    _has_its_files(rules.RETRY_COMPLETES, "retry", "NodePublishVolume answered OK, but the volume lacks its files."),
    _has_its_files(
        rules.NO_EMPTY_SUCCESS, "bad secret", "NodePublishVolume answered OK, although it could not fill the volume."
    ),
]


@rule(rules.MOUNTS_ONCE, on="overlap")
def mounted_once(mounts: Fact, _: Record) -> Iterator[Violation]:
    if mounts.value > mounts["usual"]:
        cause = "Two calls for one target that overlapped have each mounted the volume."
        seen = f"{mounts.value} mounts, where a single call makes {mounts['usual']}"
        yield Violation(cause, seen, "one unmount no longer frees the volume")


@rule(rules.LEAKS_VOLUME, on="deletion")
def all_deleted(deleted: Fact, _: Record) -> Iterator[Violation]:
    assume(deleted["made"])
    for volume in sorted(set(deleted["made"]) - set(deleted.value)):
        yield Violation("CreateVolume made a volume that nothing deletes.", volume, fatal=False)


def _stays_out_of_the_log(checked: Rule, *, credential: bool) -> Check:
    @rule(checked, on="log")
    def check(hits: Fact, _: Record) -> Iterator[Violation]:
        assume(credential in hits["sought"])
        for hit in hits.value:
            if hit["credential"] == credential:
                yield Violation(f"The container {hit['container']} logs {hit['secret']}.", hit["line"], fatal=False)

    return check


UNLOGGED = [
    _stays_out_of_the_log(rules.LOGS_CREDENTIALS, credential=True),
    _stays_out_of_the_log(rules.LOGS_SECRET_DATA, credential=False),
]


def _does_not_pile_up(checked: Rule, name: str, words: str, step: int) -> Check:
    @rule(checked, on="usage")
    def check(series: Fact, _: Record) -> Iterator[Violation]:
        """Only what grows with each volume of each round counts."""
        figures, volumes = [usage[name] for usage in series.value], series["volumes"]
        if all(after - before >= volumes * step for before, after in pairwise(figures)):
            seen = f"{name}: {', '.join(map(str, figures))}, after each {volumes} volumes had come and gone"
            yield Violation(f"{words} up in the driver's container.", seen, fatal=False)

    return check


STEADY = [
    _does_not_pile_up(rules.GROWTH, "processes", "Processes pile", 1),
    _does_not_pile_up(rules.GROWTH, "descriptors", "Open descriptors pile", 1),
    _does_not_pile_up(rules.MEMORY, "memory_kib", "Memory piles", KIB_PER_VOLUME),
]


def _is_anothers(content: Fact) -> bool:
    return isinstance(content.value, dict) and content.value.get(MARK) in content.context.get("foreign", ())
