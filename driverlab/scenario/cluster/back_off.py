"""Getting a killed container started again without sitting out the kubelet's back-off."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

import durationpy

from driverlab.errors import EnvironmentFailure
from driverlab.kube import Client, KubeError, Object, statuses
from driverlab.scenario.cluster.pods import Pod
from driverlab.waiting import poll, slowdown

PROD_SECONDS = 0.35
# A pod's status lags, and a new name would end a container that the kubelet has started meanwhile.
SAFE_SECONDS = 4


def wait_for_restart(pod: Pod, is_back: Callable[[], bool], seconds: float) -> None:
    prodded = time.monotonic()

    def attempt() -> bool:
        nonlocal prodded
        if time.monotonic() - prodded > PROD_SECONDS * slowdown():
            prodded = time.monotonic()
            _hurry(pod)
        return is_back()

    poll(attempt, seconds, lambda: EnvironmentFailure(f"The kubelet did not restart {pod.label}."), every=0.05)


def prod_kubelet(api: Client, pod: Object) -> None:
    """Have the pod synced now. One with a container in back-off is left alone for 10 s or more, unless it changes."""
    with suppress(KubeError):
        api.patch(pod, {"metadata": {"annotations": {"driverlab/prodded": str(time.time())}}})


def _hurry(pod: Pod) -> None:
    """In a borrowed cluster each kill doubles the back-off, up to five minutes. It is kept by the image's name."""
    api, cluster = pod.place.api, pod.place.cluster
    with suppress(KubeError):
        if cluster.is_borrowed and (change := renamed_images(api.current(pod.manifest) or {}, time.time())):
            cluster.patch(pod.manifest, change)
        else:
            prod_kubelet(api, pod.manifest)


def renamed_images(pod: Object, now: float) -> list[Object]:
    """Return a patch that gives each container in a long back-off its own image under a new name, once for each death.

    A digest overrides a tag.
    """
    change = []
    states = {status["name"]: status for status in statuses(pod)}
    for index, container in enumerate(pod.get("spec", {}).get("containers", [])):
        status = states.get(container["name"], {})
        repository, _, digest = status.get("imageID", "").rpartition("://")[2].partition("@")
        # An image that was loaded onto the node by hand has its digest under another name, or has none.
        is_pulled = digest and container["image"].partition("@")[0].startswith(f"{repository}:")
        if is_pulled and _back_off_ends(status) - now > SAFE_SECONDS:
            name = f"{repository}:restart-{status['restartCount']}@{digest}"
            if name != container["image"]:
                change.append({"op": "replace", "path": f"/spec/containers/{index}/image", "value": name})
    return change


def _back_off_ends(status: Object) -> float:
    waiting, ended = status["state"].get("waiting", {}), status["lastState"].get("terminated", {})
    found = re.match(r"back-off (\S+)", waiting.get("message", ""))
    if not (found and waiting.get("reason") == "CrashLoopBackOff" and ended.get("finishedAt")):
        return 0
    return datetime.fromisoformat(ended["finishedAt"]).timestamp() + durationpy.from_str(found[1]).total_seconds()
