"""Finding what a dry run has changed in the cluster."""

from collections.abc import Callable

from driverlab.contracts import differences, inventory
from driverlab.contracts.admission import rules
from driverlab.contracts.admission.subject import Subject
from driverlab.contracts.patience import pause
from driverlab.kube import Object, namespace_of

KUBERNETES = ("kube-controller-manager", "kube-scheduler", "kube-apiserver", "kubelet", "driverlab")
ROUNDS, QUIET_SECONDS = 3, 1


def written(before: dict[str, Object], after: dict[str, Object]) -> dict[str, Object]:
    """What somebody other than Kubernetes itself has made or changed."""

    def writes(obj: Object | None) -> list[Object]:
        entries = obj["metadata"].get("managedFields") or [] if obj else []
        return [entry for entry in entries if entry.get("manager") not in KUBERNETES]

    def is_written(old: Object | None, new: Object) -> bool:
        if not old:
            return bool(writes(new)) or not new["metadata"].get("managedFields")
        changed = any(old.get(key) != new.get(key) for key in new if key not in ("metadata", "status"))
        return writes(old) != writes(new) or (changed and bool(writes(new)))

    return {name: obj for name, obj in after.items() if is_written(before.get(name), obj)}


def has_none(subject: Subject) -> None:
    """Elsewhere than in the samples' namespace, a write counts if it comes with each dry run, and never without."""
    lab = subject.lab

    def during(action: Callable[[], object]) -> dict[str, Object]:
        before = inventory.take(lab.api)
        action()
        pause(lab, QUIET_SECONDS)
        return written(before, inventory.take(lab.api))

    def dry_runs() -> None:
        subject.answers_again(rules.ANSWERS, "The webhook does not answer an ordinary request.")

    # What a controller puts into each new namespace is no effect of a request.
    pause(lab, QUIET_SECONDS)
    found = during(subject.make_strict)
    here = [name for name, obj in found.items() if namespace_of(obj) == lab.namespace]
    kinds = {obj["kind"] for name, obj in found.items() if name not in here and "Webhook" not in obj["kind"]}
    for _ in range(ROUNDS):
        if kinds:
            kinds -= {obj["kind"] for obj in during(lambda: None).values()}
        if kinds:
            kinds &= {obj["kind"] for obj in during(dry_runs).values()}
    if names := [name for name, obj in found.items() if name in here or obj["kind"] in kinds]:
        so = "`kubectl diff` and `--dry-run=server` change the cluster"
        subject.report(
            rules.DRY_RUN, "The webhook writes to the cluster during a dry run.", differences.listed(names), so=so
        )
