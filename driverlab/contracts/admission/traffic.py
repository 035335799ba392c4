"""Requests that go on while a webhook is replaced."""

import itertools
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from driverlab.components import health, removing
from driverlab.contracts.admission.target import AdmissionTarget
from driverlab.kube import Object

PAUSE_SECONDS = 0.01


@contextmanager
def flowing(target: AdmissionTarget, event: str) -> Iterator[None]:
    """Send the samples throughout the block, and record the answers."""
    done = threading.Event()

    def keep_sending() -> list[Object]:
        found = []
        for sample in itertools.cycle(target.samples):
            found.append(target.send(sample.object).brief())
            if done.wait(PAUSE_SECONDS):
                break
        return found

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(keep_sending)
        try:
            yield
        finally:
            done.set()
    sent = sending.result()
    target.lab.note(f"{len(sent)} requests were sent during {event}.")
    target.record("traffic", sent, event=event, policies=[hook.spec["failurePolicy"] for hook in target.hooks])


def roll(target: AdmissionTarget) -> None:
    """Replace the pods by their workloads' own strategy, as a new image would."""
    lab, old = target.lab, [pod.manifest for pod in target.pods()]
    names = {pod["metadata"]["uid"] for pod in old}
    change: Object = {"spec": {"template": {"metadata": {"annotations": {"driverlab/rolled": min(names)}}}}}
    for piece in target.component.pieces:
        workload = lab.api.current(piece.reference()) if piece.api_version == "apps/v1" else None
        if workload and names & {pod["metadata"]["uid"] for pod in health.pods_of(lab.api, workload)}:
            lab.object(f"apps/v1/{piece.kind}", piece.name, piece.namespace).patch(change)
    target.component.wait_until_ready()
    removing.wait_until_gone(lab.api, old)
