"""Requests that go on while a webhook is replaced."""

import itertools
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from driverlab.components import removing
from driverlab.contracts.admission.answers import Outcome
from driverlab.contracts.admission.target import AdmissionTarget
from driverlab.kube import Object, name_of, namespace_of

PAUSE_SECONDS = 0.01


@contextmanager
def flowing(target: AdmissionTarget, event: str) -> Iterator[Sequence[Object]]:
    """Send the samples throughout the block, and record the answers. The block is given those so far."""
    done, sent = threading.Event(), list[Object]()

    def keep_sending() -> None:
        for sample in itertools.cycle(target.samples):
            sent.append(target.send(sample.object).brief())
            if done.wait(PAUSE_SECONDS):
                break

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(keep_sending)
        try:
            yield sent
        finally:
            done.set()
    sending.result()
    target.lab.note(f"{len(sent)} requests were sent during {event}.")
    if unrelated := [answer["message"] for answer in sent if answer["outcome"] == Outcome.UNRELATED]:
        target.not_checked(f"{len(unrelated)} of them, which something other than the webhook refused: {unrelated[0]}")
    target.record("traffic", sent, event=event, policies=[hook.spec["failurePolicy"] for hook in target.hooks])


def roll(target: AdmissionTarget) -> None:
    """Replace the pods by their workloads' own strategy, as a new image would."""
    lab, old = target.lab, [pod.manifest for pod in target.pods()]
    names = {pod["metadata"]["uid"] for pod in old}
    change: Object = {"spec": {"template": {"metadata": {"annotations": {"driverlab/rolled": min(names)}}}}}
    for workload in target.owners():
        lab.object(f"apps/v1/{workload['kind']}", name_of(workload), namespace_of(workload)).patch(change)
    target.component.wait_until_ready()
    removing.wait_until_gone(lab.api, old)
