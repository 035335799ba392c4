"""Taking out of somebody else's cluster all that an environment has put in."""

import json
import os
import subprocess
from collections.abc import Callable
from contextlib import suppress

from driverlab.errors import EnvironmentFailure
from driverlab.files import tail
from driverlab.kube import Object, describe, name_of, namespace_of, unless_absent
from driverlab.progress import say
from driverlab.providers import made_volumes, stuck_pods
from driverlab.providers.existing.cluster import ExistingCluster
from driverlab.providers.ownership import is_release
from driverlab.providers.protocol import AGENT_NAMESPACE, SCENARIO_PREFIX
from driverlab.providers.recovery import JOURNAL, RecoveryJournal
from driverlab.toolchain import conda
from driverlab.waiting import poll

GONE_SECONDS, VOLUME_SECONDS = 120, 300


def remove_all(cluster: ExistingCluster) -> None:
    made = list({json.dumps(each): each for each in reversed(cluster.ownership.made())}.values())
    _undo_patches(cluster)
    # Pods and volumes need their driver in order to end, so they go first. The agents go last.
    _end_scenarios(cluster, [name_of(obj) for obj in made if _is_scenarios_namespace(obj)])
    made.sort(key=lambda obj: AGENT_NAMESPACE in (name_of(obj), namespace_of(obj)))
    left = []
    for obj in made:
        if is_release(obj):
            _uninstall(cluster, obj)
        elif (current := cluster.api.remaining(obj)) and cluster.may_remove(current):
            cluster.api.delete(obj)
            left.append(obj)
            if obj["kind"] == "Namespace":
                _end_pods(cluster, name_of(obj))

    def gone() -> bool:
        left[:] = filter(cluster.api.remaining, left)
        return not left

    def failure() -> Exception:
        names = ", ".join(map(describe, left))
        return EnvironmentFailure(f"Not yet gone: {names}.", "Look at their finalizers, and run `down` again.")

    poll(gone, GONE_SECONDS, failure)


def _is_scenarios_namespace(obj: Object) -> bool:
    return obj["kind"] == "Namespace" and name_of(obj).startswith(SCENARIO_PREFIX)


def _undo_patches(cluster: ExistingCluster) -> None:
    """A killed run may have left its driver stopped."""
    journal = RecoveryJournal(cluster.record.folder / JOURNAL)
    journal.load()
    for step in reversed(journal.pending):
        if step.action == "patch":
            with unless_absent():
                cluster.patch(step.target, step.change)


def _end_scenarios(cluster: ExistingCluster, namespaces: list[str]) -> None:
    def volumes() -> list[Object]:
        found = cluster.api.select("v1/PersistentVolume")
        return [each for each in found if (each["spec"].get("claimRef") or {}).get("namespace") in namespaces]

    def awaited() -> list[Object]:
        deletable = (each for each in volumes() if each["spec"]["persistentVolumeReclaimPolicy"] == "Delete")
        return [each for each in deletable if not made_volumes.is_given_up(each)]

    made_volumes.hand_over(cluster.folder, volumes())
    present = [obj for name in namespaces if (obj := cluster.api.get("v1/Namespace", name)) and cluster.may_remove(obj)]
    for namespace in present:
        cluster.api.delete(namespace)
    for namespace in present:
        _end_pods(cluster, name_of(namespace))
    if awaited():
        say("Waiting for the driver to delete this run's volumes ...")
        _wait_until_none(awaited, VOLUME_SECONDS)
    left = made_volumes.remaining(cluster.folder)
    for volume in volumes():
        if volume["metadata"].get("annotations", {}).get("pv.kubernetes.io/provisioned-by"):
            left[volume["spec"].get("csi", {}).get("volumeHandle", name_of(volume))] = describe(volume)
            made_volumes.give_up(cluster.api, volume)
    if left:
        lines = (f"  {identifier}  ({description})" for identifier, description in left.items())
        say("\n".join(["This run made these and could not delete them. They may cost money:", *lines]))


def _end_pods(cluster: ExistingCluster, namespace: str) -> None:
    for pod in cluster.api.select("v1/Pod", namespace):
        cluster.api.delete(pod)
    stuck_pods.abandon(cluster, _wait_until_none(lambda: cluster.api.select("v1/Pod", namespace), GONE_SECONDS))


def _wait_until_none(find: Callable[[], list[Object]], seconds: float) -> list[Object]:
    with suppress(TimeoutError):
        poll(lambda: not find(), seconds, TimeoutError, every=0.3)
    return find()


def _uninstall(cluster: ExistingCluster, release: Object) -> None:
    if not (cluster.ownership.revisions(release) and cluster.may_remove(release)):
        return
    with cluster.access(removing=True) as access:
        flags = [f"--kubeconfig={access.kubeconfig}", f"--namespace={namespace_of(release)}", "--ignore-not-found"]
        argv = [str(conda.helm(cluster.record.spec.helm)), "uninstall", name_of(release), *flags]
        # The user's own HELM_KUBEAPISERVER and its kin must not steer Helm to another cluster.
        variables = {key: value for key, value in os.environ.items() if not key.startswith("HELM_")}
        variables["KUBECACHEDIR"] = str(cluster.folder / "tools/kubectl")
        done = subprocess.run(argv, env=variables, capture_output=True, text=True)
    if done.returncode:
        say(f"Helm could not uninstall {name_of(release)}: {tail(done.stderr, 2)}")
