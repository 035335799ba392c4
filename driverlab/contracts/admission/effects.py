"""Finding what a dry run has changed in the cluster."""

from driverlab.contracts import inventory
from driverlab.contracts.admission.rules.objects import kinds_written_elsewhere
from driverlab.contracts.admission.target import AdmissionTarget
from driverlab.kube import Object, namespace_of

KUBERNETES = ("kube-controller-manager", "kube-scheduler", "kube-apiserver", "kubelet", "driverlab")
ROUNDS, QUIET_SECONDS = 3, 1


def written(before: dict[str, Object], after: dict[str, Object]) -> dict[str, Object]:
    """Return what somebody other than Kubernetes itself has made or changed."""

    def writes(obj: Object | None) -> list[Object]:
        entries = obj["metadata"].get("managedFields") or [] if obj else []
        return [entry for entry in entries if entry.get("manager") not in KUBERNETES]

    def is_written(old: Object | None, new: Object) -> bool:
        if not old:
            return bool(writes(new)) or not new["metadata"].get("managedFields")
        changed = any(old.get(key) != new.get(key) for key in new if key not in ("metadata", "status"))
        return writes(old) != writes(new) or (changed and bool(writes(new)))

    return {name: obj for name, obj in after.items() if is_written(before.get(name), obj)}


def observe_dry_runs(target: AdmissionTarget) -> None:
    """Record what is written during dry runs. While anything is suspect, rounds with and without them follow."""
    lab = target.lab

    def one_round(*, dry_run: bool) -> Object:
        before = inventory.take(lab)
        if dry_run:
            target.make_strict()
            target.observe_answers()
        target.pause(QUIET_SECONDS)
        found = written(before, inventory.take(lab))
        places = {name: {"kind": obj["kind"], "namespace": namespace_of(obj)} for name, obj in found.items()}
        return {"dry_run": dry_run, "written": places}

    # What a controller puts into each new namespace is no effect of a request.
    target.pause(QUIET_SECONDS)
    rounds = [one_round(dry_run=True)]
    for dry_run in (False, True) * ROUNDS:
        if kinds_written_elsewhere(rounds, lab.namespace):
            rounds.append(one_round(dry_run=dry_run))
    target.record("writes", rounds, namespace=lab.namespace)
    target.not_checked("effects outside the cluster's objects, which cannot be seen from here")
