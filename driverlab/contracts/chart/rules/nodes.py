"""Judging listings of the nodes' files, and the writes that were traced there."""

from collections.abc import Iterator

from driverlab.contracts.chart import hosts, rules
from driverlab.contracts.chart.hosts import NEW, Listings
from driverlab.contracts.differences import listed
from driverlab.scenario.checks.record import Check, Fact, Record, Violation, assume, rule
from driverlab.scenario.checks.rules import Rule

COMPARISONS = {
    "install": (rules.OPERATIONS, "An install after an uninstall leaves a node unlike the first did."),
    "install-again": (rules.SECOND_RUN, "The same install again changes a node's files."),
    "replace-installer": (rules.SECOND_RUN, "A second run of the installer changes a node's files."),
    "upgrade": (rules.UPGRADES, "An upgrade leaves a node unlike a fresh install does."),
    "rollback": (rules.UPGRADES, "A rollback leaves a node unlike it was."),
    "kill": (rules.ENDS_WHOLE, "An installer that was killed leaves its work unfinished at its next run."),
    "power-cut": (rules.ENDS_WHOLE, "After a power cut the installer does not make its files whole again."),
}
"""For each action, the rule that its result stands for, and what a difference means."""


def _compares(action: str, checked: Rule, cause: str) -> Check:
    @rule(checked, on="files")
    def check(fact: Fact, record: Record) -> Iterator[Violation]:
        assume(fact["action"] == action and fact.value)
        found = hosts.differences(fact["expected"], fact.value)
        # What differs between two fresh installs too, such as a token or a time, only has to be there.
        varying = hosts.differences(fact["expected"], fact["fresh"] or fact["expected"])
        lost = hosts.missing(found) - hosts.missing(varying)
        lines = {}
        for (name, path), change in found.items():
            may_be_added = checked not in (rules.SECOND_RUN, rules.UPGRADES) or may_stay(record, path)
            if (name, path) in lost or not ((name, path) in varying or (change == NEW and may_be_added)):
                lines[name, path] = f"{name}: {path} {change}"
        # Whole files prove nothing after a fault that did not take effect.
        assume(lines or fact["took_effect"])
        if lines:
            diffs = [diff for name, path, diff in fact.context.get("diffs", []) if diff and (name, path) in lines]
            yield Violation(cause, listed(lines.values()), fatal=False, diff="\n".join(dict.fromkeys(diffs)) or None)

    return check


COMPARED = [_compares(action, *meaning) for action, meaning in COMPARISONS.items()]


@rule(rules.SECOND_RUN, on="crash-loops")
def second_run_stays_up(fact: Fact, _: Record) -> Iterator[Violation]:
    # The rule holds only once the files have been compared.
    assume(fact.value)
    symptom = "after a restart of the pod or the node, the installer is in CrashLoopBackOff"
    yield Violation("A second run of the installer ends in a crash loop.", listed(fact.value), symptom, fatal=False)


@rule(rules.HOST_CLEAN, on="uninstalled")
def no_file_is_left(fact: Fact, record: Record) -> Iterator[Violation]:
    assume(fact.value)
    if lines := [f"{name}: {path}" for (name, path), change in _left(fact.value, record).items() if change == NEW]:
        symptom = "the node keeps them for good; if that is meant, list them under installer.mayStay"
        yield Violation("The uninstall leaves files on a node.", listed(lines), symptom, fatal=False)


@rule(rules.HOST_FILES, on="uninstalled")
def own_files_are_kept(fact: Fact, record: Record) -> Iterator[Violation]:
    assume(fact.value)
    left = _left(fact.value, record)
    if lines := [f"{name}: {path} {change}" for (name, path), change in left.items() if change != NEW]:
        cause = "Files that the host had before the install are not as they were after the uninstall."
        yield Violation(cause, listed(lines), fatal=False)


@rule(rules.WAITS, on="uninstalling")
def helm_waits(fact: Fact, record: Record) -> Iterator[Violation]:
    left = _left(fact.value, record)
    # Once the fault is over, what every host keeps is no matter of waiting.
    assume(not fact["fault_is_over"] or {name for name, _ in left} != fact.value.keys())
    lines = [f"{name}: {path} is still there" for name, path in left if name == fact["delayed"]]
    if lines and fact["helm_status"] == 0:
        cause = f"Helm reports that the uninstall has succeeded, while {fact['why']}."
        yield Violation(cause, listed(lines), "that node keeps the files, and nobody is told")


@rule(rules.SERVES_NODES, on="joined")
def new_node_is_served(fact: Fact, _: Record) -> Iterator[Violation]:
    assume(fact["installed"])
    if lines := [f"{fact['node']}: {path} is missing" for path in fact["installed"] if path not in fact.value]:
        yield Violation("A node that joins after the install is not served.", listed(lines), fatal=False)


@rule(rules.SERVES_NODES, on="renamed")
def long_name_is_served(fact: Fact, _: Record) -> Iterator[Violation]:
    if not is_complete(fact.value):
        assume(is_complete(fact["short_name"]))
        seen = "\n".join(["{written} of {expected} files were written".format(**fact.value), *fact.value["log"]])
        yield Violation(f"The installer fails on a node whose name has {fact['length']} characters.", seen, fatal=False)


@rule(rules.HOST_CLEAN, on="joined-uninstall")
def late_node_is_clean(fact: Fact, record: Record) -> Iterator[Violation]:
    if left := [path for path in fact["installed"] if path in fact.value and not may_stay(record, path)]:
        yield Violation("A node that joined during the uninstall keeps files.", listed(left), fatal=False)


@rule(rules.INSTALLER_FIRST, on="late-installers")
def late_node_gets_no_installer(fact: Fact, _: Record) -> Iterator[Violation]:
    assume(fact.value or fact["took_effect"])
    if fact.value:
        cause = "A node that joins during the uninstall is given an installer, as its DaemonSet is still there."
        symptom = "the installer and the uninstaller race on that node; run the uninstaller as a post-delete hook"
        yield Violation(cause, ", ".join(fact.value), symptom, fatal=False)


@rule(rules.NO_OVERLAP, on="writes")
def nobody_writes_beside_the_installer(fact: Fact, record: Record) -> Iterator[Violation]:
    lines = []
    for write in fact.value:
        if write["held_pod"] not in (None, write["pod"]):
            # A lock or a marker among what may stay is how the two keep apart.
            paths = [path for path in (write["source"], write["subject"]) if path and not may_stay(record, path)]
            lines += [f"{write['container']}: {write['verb']} {path}" for path in paths]
    if lines:
        cause = "The uninstaller changes a host while the installer is still writing there."
        symptom = "what the installer writes afterwards stays; Helm does not wait for it, so take a lock on the host"
        yield Violation(cause, listed(dict.fromkeys(lines)), symptom, fatal=False)


def is_complete(run: dict[str, int]) -> bool:
    return bool(run["ready"]) and run["written"] >= run["expected"]


def may_stay(record: Record, name: str) -> bool:
    return hosts.is_among(name, record.of("before")[-1]["may_stay"])


def _left(listings: Listings, record: Record) -> hosts.Differences:
    found = hosts.differences(record.of("before")[-1].value, listings)
    return {(name, path): change for (name, path), change in found.items() if not may_stay(record, path)}
