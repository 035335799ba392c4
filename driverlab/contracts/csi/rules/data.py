"""Judging what a volume holds, and what is left after its end."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from driverlab.contracts.csi import rules
from driverlab.reports.format import diff, show
from driverlab.scenario.checks.record import Check, Fact, Record, Violation, assume, rule
from driverlab.scenario.checks.rules import Rule

OURS = "driverlab-"
"""Begins the name of all that driverlab writes to a volume."""
MARK, NESTED = f"{OURS}mark", f"{OURS}tree/inner/{OURS}copy"
KIB_PER_VOLUME = 4096
ZOMBIE = " (ended, and never waited for)"
ACROSS = {
    "retry": (rules.RETRY_COMPLETES, "A retried call answered OK, but left the volume's content incomplete."),
    "sync": (rules.KEEPS_DATA, "A volume has lost what was synced to it."),
    "reboot": (rules.KEEPS_DATA, "After a reboot the volume is published without its content."),
    "upgrade": (rules.KEEPS_DATA, "A volume of the old version has lost its data under the new one."),
    "restart": (rules.SURVIVES, "A volume that is in use has lost its content, or can no longer be read."),
    "bystander": (rules.KEEPS_DATA, "A volume that nothing was done to has lost its data."),
    "lost staging": (
        rules.NO_EMPTY_SUCCESS,
        "NodePublishVolume answers OK with no staging mount, and gives an empty volume.",
    ),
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
        # A dead mount has lost no data, and comes of the driver's restart.
        across = "restart" if content.error and content["across"] in ("bystander", "sync") else content["across"]
        assume(across == event and not _is_anothers(content))
        # Nothing can be lost from a volume that held nothing.
        assume(content["before"] or content.value != content["before"])
        if content.context.get("refused"):
            return
        fatal = content["across"] != "bystander"
        if content.error and checked is rules.SURVIVES:
            yield Violation("A volume that is in use has a dead mount.", symptom="its pod cannot read it", fatal=fatal)
        elif content.value != content["before"]:
            seen = "\n".join([show(content.value), *dict.fromkeys(_culprits(content))])
            yield Violation(cause, seen, diff=diff(content["before"], content.value), fatal=fatal)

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


@rule(rules.OVERLAP_MOUNTS_ONCE, on="overlap")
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
        """Only what grows with each volume of each round counts, but for processes that have ended."""
        figures, volumes = [usage[name] for usage in series.value], series["volumes"]
        is_growing = all(after - before >= volumes * step for before, after in pairwise(figures))
        if is_growing or (name == "processes" and _zombies_pile_up(series)):
            seen = f"{name}: {', '.join(map(str, figures))}, after each {volumes} volumes had come and gone"
            if name == "processes":
                gained = Counter(series.value[-1]["programs"]) - Counter(series.value[0]["programs"])
                seen += "".join(f"\n{count} more of {program}" for program, count in gained.most_common())
            yield Violation(f"{words} up in the driver's container.", seen, fatal=False)

    return check


STEADY = [
    _does_not_pile_up(rules.GROWTH, "processes", "Processes pile", 1),
    _does_not_pile_up(rules.GROWTH, "descriptors", "Open descriptors pile", 1),
    _does_not_pile_up(rules.MEMORY, "memory_kib", "Memory piles", KIB_PER_VOLUME),
]


@rule(rules.GROWTH, on="objects")
def objects_do_not_pile_up(series: Fact, _: Record) -> Iterator[Violation]:
    for kind in series.value[-1]:
        counts = [each.get(kind, 0) for each in series.value]
        if all(after - before >= series["volumes"] for before, after in pairwise(counts)):
            seen = f"{', '.join(map(str, counts))} of them, after each {series['volumes']} volumes had come and gone"
            yield Violation(f"Objects of the kind {kind} pile up in the cluster.", seen, fatal=False)
    # Another clean-up may hide this from the counts.
    for kind, why in series["void_owners"].items():
        cause = f"Objects of the kind {kind} have an owner that the garbage collector cannot look up."
        yield Violation(cause, why, "they are not deleted with their owner", fatal=False)


@rule(rules.SURVIVES, on="files missed")
def no_file_flickers(missed: Fact, _: Record) -> Iterator[Violation]:
    if missed.value:
        cause = "A file vanishes for a moment when its volume is published again or refreshed."
        yield Violation(cause, "\n".join(missed.value), "a reader that comes at that moment fails", fatal=False)


def _zombies_pile_up(series: Fact) -> bool:
    """Unlike a pool of workers they serve nothing, and a race may leave one for only some of the volumes."""
    programs = [usage.get("programs", {}) for usage in series.value]
    counts = [sum(count for name, count in each.items() if name.endswith(ZOMBIE)) for each in programs]
    return all(after > before for before, after in pairwise(counts))


def _culprits(content: Fact) -> Iterator[str]:
    """Yield what the tracer saw the driver do that would destroy the files that differ."""
    now = content.value if isinstance(content.value, dict) else {}
    # Of a copy there is only a listing.
    before = content["before"] if isinstance(content["before"], dict) else {}
    names = {path.rpartition("/")[2] for path, data in before.items() if now.get(path) != data}
    for change in content.context.get("traced", ()):
        name = change["subject"].rpartition("/")[2]
        if change["verb"] == "run" and name.startswith(("mkfs", "mke2fs", "wipefs", "blkdiscard")):
            yield f"The driver ran {change['subject']} at {change['time']:.1f} s."
        elif change["verb"] in ("remove", "open", "rename") and name in names:
            did = {"remove": "removed", "open": "wrote to", "rename": "replaced"}[change["verb"]]
            yield f"The driver {did} {change['subject']} at {change['time']:.1f} s."


def _is_anothers(content: Fact) -> bool:
    return isinstance(content.value, dict) and content.value.get(MARK) in content.context.get("foreign", ())
